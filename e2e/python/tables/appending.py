"""pyiceberg as the owner of tables that Varve follows, and Pulsar's Python client as a reader of them."""

import json
import tempfile
import uuid
from datetime import date, datetime, time, timezone
from decimal import Decimal

import pulsar
import pyarrow
import pyarrow.parquet
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table

from tables.engines import s3_properties

FOLDER = tempfile.TemporaryDirectory()
CATALOG = SqlCatalog(
    "lake", uri=f"sqlite:///{FOLDER.name}/catalog.db", warehouse=FOLDER.name, **s3_properties()
)
CATALOG.create_namespace("lake")

EVENTS = pyarrow.schema([("n", pyarrow.int64()), ("region", pyarrow.string())])
ITEM = pyarrow.struct([("sku", pyarrow.string()), ("sizes", pyarrow.list_(pyarrow.int32()))])
EVERY_TYPE = {
    "flag": (pyarrow.bool_(), True, False),
    "small": (pyarrow.int32(), -(2**31), 0),
    "large": (pyarrow.int64(), 2**63 - 1, -(2**53) - 1),
    "single": (pyarrow.float32(), 0.1, float("-inf")),
    "double": (pyarrow.float64(), float("nan"), -0.0),
    "price": (pyarrow.decimal128(9, 2), Decimal("-0.05"), Decimal("12.50")),
    "total": (pyarrow.decimal128(38, 4), Decimal("-1234567890123456789012345678901234.0001"), Decimal(0)),
    "day": (pyarrow.date32(), date(1969, 12, 31), date(2026, 3, 1)),
    "clock": (pyarrow.time64("us"), time(23, 59, 59, 999999), time(0)),
    "local": (pyarrow.timestamp("us"), datetime(1969, 12, 31, 23, 59, 59, 1), datetime(9999, 1, 1)),
    "instant": (pyarrow.timestamp("us", "UTC"), datetime(2026, 3, 1, 12, 0, 0, 123456, timezone.utc), None),
    "text": (pyarrow.string(), 'né "\n', ""),
    "id": (pyarrow.uuid(), uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7").bytes, None),
    "blob": (pyarrow.binary(), b"\x00\xff", b""),
    "items": (pyarrow.list_(ITEM), [{"sku": "a", "sizes": [1, None]}, None, {"sku": None, "sizes": []}], []),
    "labels": (
        pyarrow.map_(pyarrow.string(), pyarrow.list_(pyarrow.int32())),
        [("__proto__", [1]), ("b", None)],
        [],
    ),
    "ranks": (pyarrow.map_(pyarrow.int32(), pyarrow.string()), [(1, "x"), (2, None)], []),
    "item": (ITEM, {"sku": "b", "sizes": [7, 8]}, {"sku": None, "sizes": None}),
}


def table_named(name: str) -> Table:
    return CATALOG.load_table(f"lake.{name}")


def events(first: int, end: int) -> pyarrow.Table:
    return pyarrow.Table.from_pylist([{"n": n, "region": "north/é 1"} for n in range(first, end)], EVENTS)


def create(name: str, location: str, version: int) -> None:
    properties = {"format-version": str(version), "write.parquet.row-group-limit": "400"}
    table = CATALOG.create_table(f"lake.{name}", EVENTS, location=location, properties=properties)
    with table.update_spec() as spec:
        spec.add_identity("region")


def append(name: str, first: int, end: int) -> None:
    table_named(name).append(events(first, end))


def overwrite(name: str, first: int, end: int) -> None:
    table_named(name).overwrite(events(first, end))


def scanned(name: str) -> list[int]:
    return sorted(table_named(name).scan().to_arrow()["n"].to_pylist())


def sizes(name: str) -> dict[str, int]:
    """Of the data files of all its snapshots, as their store has them."""
    table = table_named(name)
    plans = [table.scan(snapshot_id=snapshot.snapshot_id).plan_files() for snapshot in table.snapshots()]
    return {
        task.file.file_path: len(table.io.new_input(task.file.file_path)) for plan in plans for task in plan
    }


def every_type(name: str, location: str, codecs: list[str]) -> None:
    """Three rows for each codec, the last all null. Then a file with no field ids, and a new schema."""
    columns = {column: pyarrow.array([*values, None], kind) for column, (kind, *values) in EVERY_TYPE.items()}
    rows = pyarrow.table(columns)
    table = CATALOG.create_table(f"lake.{name}", rows.schema, location=location)
    for codec in codecs:
        with table.transaction() as transaction:
            transaction.set_properties({"write.parquet.compression-codec": codec})
        table.append(rows)
    added = f"{location}/added.parquet"
    with table.io.new_output(added).create() as file:
        pyarrow.parquet.write_table(rows, file, data_page_version="2.0", store_decimal_as_integer=True)
    table.add_files([added])
    with table.update_schema() as schema:
        schema.rename_column("text", "words")
        schema.delete_column("item.sku")


def shared(url: str, topic: str, count: int) -> list[int]:
    """What a Shared subscription gives next, up to a pause after `count` messages. It acknowledges them."""
    client = pulsar.Client(url, logger=pulsar.ConsoleLogger(pulsar.LoggerLevel.Error))
    consumer = client.subscribe(
        topic, "shared", pulsar.ConsumerType.Shared, initial_position=pulsar.InitialPosition.Earliest
    )
    numbers = []
    try:
        while True:
            message = consumer.receive(20_000 if len(numbers) < count else 300)
            numbers.append(json.loads(message.data())["n"])
            consumer.acknowledge(message)
    except pulsar.Timeout:
        return numbers
    finally:
        client.close()
