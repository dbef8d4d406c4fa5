// One file, so that all share the servers and one Python process.
import './tables/crashes.ts';
import './tables/engines.ts';
import './tables/registry.ts';
import './tables/replay.ts';
import './tables/following.ts';
