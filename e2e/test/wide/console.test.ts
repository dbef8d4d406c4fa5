// One file, so that all share one browser and the servers.
import './console/access.ts';
import './console/topics.ts';
import './console/messages.ts';
import './console/cursors.ts';
import './console/hostile.ts';
import './console/plan.ts';
import './console/appearance.ts';
import './console/cluster.ts';
