// One file, so that all share the servers.
import './connectors/crashes.ts';
import './connectors/jetstream.ts';
import './connectors/links.ts';
import './connectors/redis.ts';
import './connectors/managing.ts';
