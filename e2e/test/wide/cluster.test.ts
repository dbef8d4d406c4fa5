// One file, so that one cluster runs at a time, and all share a ZooKeeper and a JVM.
import './cluster/admin.ts';
import './cluster/brokers.ts';
import './cluster/zookeeper.ts';
import './cluster/bookieless.ts';
import './cluster/bookies.ts';
import './cluster/choosing-bookies.ts';
import './cluster/compaction.ts';
import './cluster/deduplication.ts';
import './cluster/free-space.ts';
import './cluster/kafka.ts';
import './cluster/kafka-proxy.ts';
import './cluster/repair.ts';
import './cluster/repair-restraint.ts';
import './cluster/starting.ts';
import './cluster/fault-run.ts';
