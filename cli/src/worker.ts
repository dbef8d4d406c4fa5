// The entry point of a server's worker thread.
import { PARQUET_JOB, SIEVE_JOB, SOURCE_JOB } from '@varve/log';
import { serveJobs } from '@varve/runtime/real';

serveJobs([SIEVE_JOB, PARQUET_JOB, SOURCE_JOB]);
