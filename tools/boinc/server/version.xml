<version>
  <api_version>7.20.5</api_version>
  <file>
    <physical_name>multibeam_8.00_x86_64-pc-linux-gnu</physical_name>
    <main_program/>
  </file>
</version>
