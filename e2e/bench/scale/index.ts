import type { Scenario } from '../scenario.ts';
import { connections } from './connections.ts';
import { growth } from './growth.ts';
import { idleTopics } from './idle-topics.ts';
import { soak } from './soak.ts';
import { topicFailover } from './topic-failover.ts';
import { topicSearch } from './topic-search.ts';
import { usedTopics } from './used-topics.ts';

export const SCALE_SCENARIOS: Record<string, Scenario> = {
  'used-topics': usedTopics,
  'idle-topics': idleTopics,
  'topic-search': topicSearch,
  'topic-failover': topicFailover,
  connections,
  growth,
  soak,
};
