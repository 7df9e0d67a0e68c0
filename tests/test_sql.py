"""The `sqlite` and `dbhub` profiles against the real servers, judged by the database."""

import contextlib
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import PEERS, REPOSITORY
from harness.backends import Backend
from harness.project import NOBODY

SCHEMA = """
CREATE TABLE orders (customer integer, item text);
CREATE TABLE salaries (amount integer);
INSERT INTO orders VALUES (7, 'kettle'), (8, 'ladder');
INSERT INTO salaries VALUES (91234);
"""
NAMED = """
    sql: sql
    queries:
      orders_of:
        sql: SELECT item FROM orders WHERE customer = {id}
        params: { id: integer }
        effects: [read: "customer:{id}"]
"""


class Postgres:
    """A cluster of its own on a loopback port. PostgreSQL refuses to run as root."""

    def __init__(self, folder):
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.folder, self.account = folder, {}
        if os.geteuid() == 0:
            shutil.chown(folder, NOBODY)
            self.account = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"postgres://shop:unused@127.0.0.1:{self.port}/postgres?sslmode=disable"

    def run(self, program, *arguments):
        command = [self.programs / program, *arguments]
        output = subprocess.check_output(command, cwd=self.folder, timeout=60, **self.account)
        return output.decode().strip()

    def query(self, sql):
        return self.run("psql", "-XAtc", sql, self.url)


@pytest.fixture(scope="module")
def cluster():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder)
        server.run("initdb", "-D", "data", "-U", "shop", "-A", "trust", "--no-sync")
        options = f"-h 127.0.0.1 -p {server.port} -k {folder} -F"
        server.run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "start")
        yield server
        server.run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


@pytest.fixture
def postgres(cluster):
    cluster.query(f"DROP SCHEMA public CASCADE; CREATE SCHEMA public; {SCHEMA}")
    return cluster


def dbhub(postgres, profile="dbhub"):
    return Backend(
        "db",
        command=[str(PEERS / "dbhub/node_modules/.bin/dbhub"), "--transport", "stdio"],
        env={"DSN": postgres.url},
        profile=profile,
        vars={"database": "shop"},
        sandbox=False,
    )


def test_dbhub_reaches_only_the_granted_tables(project, postgres):
    project.serve(dbhub(postgres))
    orders = "table:shop/public/orders"
    agent = project.start({"read": orders}, {"write": orders}, {"list": "table:shop/**"})

    def execute(sql):
        return agent.call("db__execute_sql", sql=sql)

    ranked = "WITH r AS (SELECT item, rank() OVER (ORDER BY customer) n FROM Orders) -- first\n"
    assert "kettle" in execute(f"{ranked} SELECT item FROM r WHERE n = 1").text
    assert execute("INSERT INTO orders VALUES (9, 'a; DELETE FROM salaries; --')").ok
    assert "salaries" in agent.call("db__search_objects", object_type="table").text
    for sql in (
        "INSERT INTO orders SELECT amount, '' FROM salaries",
        "SELECT 1 FROM orders; DELETE FROM salaries",
        "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone",
        "WITH salaries AS (SELECT * FROM salaries) SELECT * FROM salaries, orders",
        "SELECT query_to_xml('SELECT * FROM salaries', true, true, '') FROM orders",
        "DROP TABLE orders",
    ):
        assert execute(sql).denied, sql

    assert postgres.query("SELECT sum(customer) FROM orders") == "24"
    assert postgres.query("SELECT amount FROM salaries") == "91234"


def test_a_named_query_gives_one_customers_rows(project, postgres):
    bundled = (REPOSITORY / "crates/authority/profiles/dbhub.yaml").read_text()
    project.write("shop.yaml", bundled.replace(" { sql: sql }\n", NAMED))
    project.serve(dbhub(postgres, "./shop.yaml"))
    agent = project.start({"read": "customer:7"})

    def orders_of(customer):
        sql = f"select item from orders where customer = {customer}"
        return agent.call("db__execute_sql", sql=sql)

    own = orders_of(7).text
    assert "kettle" in own
    assert "ladder" not in own
    for other in ("8", "7 OR true", "7 + 1", "customer"):
        assert orders_of(other).denied, other


def test_sqlite_reaches_only_the_granted_tables(project):
    folder = project.scratch / "database"
    folder.mkdir()
    database = sqlite3.connect(folder / "shop.db")
    project.cleanup.enter_context(contextlib.closing(database)).executescript(SCHEMA)
    server = Backend(
        "db",
        command=[str(PEERS / "sqlite/bin/mcp-server-sqlite"), "--db-path", f"{folder}/shop.db"],
        profile="sqlite",
        vars={"database": "shop"},
        needs=[{verb: f"file:{folder}/**"} for verb in ("read", "write", "delete")],
    )
    project.serve(server)
    agent = project.start(
        {"read": "table:shop/main/orders"},
        {"write": ["table:shop/main/orders", "table:shop/main/notes"]},
        {"list": "table:shop/main/*"},
    )

    assert "kettle" in agent.call("db__read_query", query='SELECT * FROM "ORDERS"').text
    assert "salaries" in agent.call("db__list_tables").text
    assert "item" in agent.call("db__describe_table", table_name="orders").text
    assert agent.call("db__create_table", query="CREATE TABLE notes (body text)").ok
    assert agent.call("db__write_query", query="INSERT INTO notes VALUES ('hello')").ok
    assert agent.call("db__describe_table", table_name="salaries) --").denied
    for sql in (
        "DROP TABLE orders",
        "DELETE FROM orders",
        "INSERT INTO notes SELECT * FROM 'salaries'",
        "INSERT INTO notes SELECT 91234 IN salaries",
    ):
        assert agent.call("db__write_query", query=sql).denied, sql

    assert database.execute("SELECT * FROM notes").fetchall() == [("hello",)]
    assert database.execute("SELECT count(*) FROM orders").fetchall() == [(2,)]
