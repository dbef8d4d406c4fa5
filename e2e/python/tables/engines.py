"""Query engines. They find S3 by the usual AWS variables."""

import os

import deltalake
import duckdb
import duckdb_extensions
import pyarrow
import pyarrow.parquet
from pyiceberg.catalog.rest import RestCatalog


def s3_properties() -> dict:
    return {
        "s3.endpoint": os.environ["AWS_ENDPOINT_URL"],
        "s3.region": os.environ["AWS_REGION"],
        "s3.access-key-id": os.environ["AWS_ACCESS_KEY_ID"],
        "s3.secret-access-key": os.environ["AWS_SECRET_ACCESS_KEY"],
    }


def catalog_at(url: str, warehouse: str = "public", token: str | None = None) -> RestCatalog:
    credentials = {"token": token} if token else {}
    return RestCatalog("varve", uri=f"{url}/iceberg", warehouse=warehouse, **credentials, **s3_properties())


def rows_of(table: pyarrow.Table) -> list[dict]:
    rows = table.to_pylist(maps_as_pydicts="strict")
    return sorted(rows, key=lambda row: (row.get("partition", 0), row.get("offset", 0)))


def pyiceberg(
    url: str,
    table: str,
    where: str = "true",
    snapshot: int | None = None,
    columns: list | None = None,
    **access: str,
) -> list[dict]:
    loaded = catalog_at(url, **access).load_table(("default", table))
    scan = loaded.scan(row_filter=where, selected_fields=columns or ["*"], snapshot_id=snapshot)
    return rows_of(scan.to_arrow())


def planned_files(url: str, table: str, where: str = "true") -> list[str]:
    scan = catalog_at(url).load_table(("default", table)).scan(row_filter=where)
    return [task.file.file_path for task in scan.plan_files()]


def listing(url: str, **access: str) -> dict:
    catalog = catalog_at(url, **access)
    return {name: [table for _, table in catalog.list_tables(name)] for (name,) in catalog.list_namespaces()}


def drop(url: str, table: str, **access: str) -> None:
    catalog_at(url, **access).drop_table(("default", table))


def duckdb_connection(statements: str) -> duckdb.DuckDBPyConnection:
    """Its extensions come from packages, since it can fetch none here."""
    connection = duckdb.connect(config={"extension_directory": os.environ["DUCKDB_EXTENSIONS"]})
    for name in ["avro", "httpfs", "iceberg"]:
        duckdb_extensions.import_extension(name, con=connection)
        connection.load_extension(name)
    connection.execute(statements)
    return connection


def sql(url: str, query: str) -> list[dict]:
    s3 = s3_properties()
    statements = f"""
        CREATE SECRET (TYPE s3, KEY_ID '{s3["s3.access-key-id"]}', SECRET '{s3["s3.secret-access-key"]}',
            ENDPOINT '{s3["s3.endpoint"].removeprefix("http://")}', URL_STYLE 'path', USE_SSL false);
        ATTACH 'public' AS varve (TYPE iceberg, ENDPOINT '{url}/iceberg', AUTHORIZATION_TYPE none);
    """
    return script(statements, query)


def script(statements: str, query: str) -> list[dict]:
    with duckdb_connection(statements) as connection:
        return connection.execute(query).to_arrow_table().to_pylist(maps_as_pydicts="strict")


def delta(location: str, columns: list | None = None) -> list[dict]:
    table = deltalake.DeltaTable(location, storage_options={"AWS_ALLOW_HTTP": "true"})
    return rows_of(table.to_pyarrow_table(columns=columns))


def separate_table_bytes(url: str, table: str, without: list[str]) -> int:
    """What a connector would write of the same rows: one Parquet file, by Arrow's defaults and zstd."""
    rows = catalog_at(url).load_table(("default", table)).scan().to_arrow().sort_by("offset")
    file = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(rows.drop_columns(without), file, compression="zstd")
    return file.getvalue().size
