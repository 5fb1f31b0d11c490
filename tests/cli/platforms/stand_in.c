// Stands in for another Windows program, until its standard input ends. It prints its process ID when it is ready.
//
//   stand_in map FILE NAME    shares the file's bytes under this name, as a BOINC client shares its channels
//   stand_in hold FILE        keeps the file open, as a virus scanner does, so that it cannot be replaced

#include <stdio.h>
#include <string.h>
#include <windows.h>

int main(int count, char **arguments) {
    const int maps = strcmp(arguments[1], "map") == 0;
    const HANDLE file = CreateFileA(arguments[2], GENERIC_READ | (maps ? GENERIC_WRITE : 0),
                                    FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE) return 1;
    if (maps && !CreateFileMappingA(file, NULL, PAGE_READWRITE, 0, 0, arguments[3])) return 1;
    printf("%lu\n", GetCurrentProcessId());
    fflush(stdout);
    while (getchar() != EOF) {}
    return 0;
}
