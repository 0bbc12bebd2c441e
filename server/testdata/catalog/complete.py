"""Types lines that hold tabs into psql on a terminal, and prints them as psql completes them."""
import os
import pty
import subprocess
import sys
import tempfile

url, psql = sys.argv[1:]
lines = [
    "SELECT * FROM ord\t", "SELECT * FROM tot\t", "SELECT * FROM \"Li\t", "SELECT * FROM pub\tlar\t", "SELECT * FROM pg_namesp\t",
    "SELECT * FROM information_schema.key_c\t", "SELECT * FROM orders WHERE cus\t", "INSERT INTO ord\t(amo\t", "UPDATE ord\tSET ta\t",
    "DELETE FROM ord\t", "COPY ord\t", "TRUNCATE ord\t", "ALTER TABLE ord\tADD COLUMN a timestampt\t", "DROP TABLE ord\t", "DROP VIEW l\t",
    "DROP MATERIALIZED VIEW t\t", "DROP FUNCTION gro\t(\t", "ALTER USER postg\t", "SET statement_t\t", "SHOW server_version_n\t",
    "\\d lar\t", "\\dt ord\t", "\\dv l\t", "\\dm t\t", "\\di orders\t", "\\df gro\t", "\\dn pub\t", "\\du postg\t", "\\sf gro\t",
]
start_of_line, end_of_line = "\x01", "\x05"
keys = "".join(f"{line}{start_of_line}\\qecho '{end_of_line}'\n" for line in lines) + "\\q\n"

with tempfile.TemporaryDirectory() as folder:
    terminal, device = pty.openpty()
    settings = {"TERM": "dumb", "PSQL_HISTORY": f"{folder}/history", "INPUTRC": os.devnull}
    command = [psql, "--no-psqlrc", "--output", f"{folder}/lines", url]
    with subprocess.Popen(command, stdin=device, stdout=device, stderr=device, env=os.environ | settings):
        os.close(device)
        os.write(terminal, keys.encode())
        try:
            while os.read(terminal, 4096):
                pass
        except OSError:  # Linux ends a terminal's output with an error.
            pass
    with open(f"{folder}/lines", encoding="utf-8") as completed:
        print(completed.read())
