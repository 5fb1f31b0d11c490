<app_config>
  <app>
    <name>setiathome_v8</name>
    <fraction_done_exact/>
  </app>
  <app_version>
    <app_name>setiathome_v8</app_name>
    <plan_class>opencl_nvidia</plan_class>
    <avg_ncpus>0.5</avg_ncpus>
    <ngpus>1</ngpus>
    <cmdline>--max-launch-ms 15</cmdline>
  </app_version>
</app_config>
