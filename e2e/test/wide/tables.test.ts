// One file, so that all share the servers and one Python process.
import './tables/engines.ts';
