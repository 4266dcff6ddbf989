"""Looks kernels up as rocFFT does. It prints its two cache files, and then each kernel that it lacked."""

import os
import sqlite3
import sys

paths = [os.environ.get(f"ROCFFT_RTC_{name}_PATH", ":memory:") for name in ("CACHE", "SYS_CACHE")]
print(*paths)
user, system = (sqlite3.connect(path, isolation_level=None) for path in paths)
for database in (user, system):
    database.execute(
        """create table if not exists cache_v1 (kernel_name text not null, arch text not null,
           hip_version integer not null, generator_sum blob not null, code blob not null,
           timestamp integer not null, primary key (kernel_name, arch, hip_version, generator_sum))"""
    )
for name in sys.argv[1:]:
    query = "select code from cache_v1 where kernel_name = ?"
    if not any(database.execute(query, [name]).fetchall() for database in (user, system)):
        print(name)
        row = (name, "gfx90a", 60342134, bytes(32), b"\x7fELF\0" + name.encode(), 1)
        user.execute("insert or replace into cache_v1 values (?, ?, ?, ?, ?, ?)", row)
