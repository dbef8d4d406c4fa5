import type { Command } from 'commander';
import { addAccessCommands } from './access.ts';
import { addBackupCommands } from './backup.ts';
import { addClusterCommands } from './cluster.ts';
import { addConnectorCommands } from './connector.ts';
import { addExplainCommand } from './explain.ts';
import { addGroupCommands } from './group.ts';
import { addMessageCommands } from './messages.ts';
import { addNamespaceCommands } from './namespace.ts';
import { addPlanCommand } from './plan.ts';
import { addStorageCommands } from './storage.ts';
import { addSubscriptionCommands } from './subscription.ts';
import { addTenantCommands } from './tenant.ts';
import { addTopicCommands } from './topic.ts';

const EXAMPLES = `
Examples:
  varve standalone
  echo hello | varve produce greetings
  varve consume greetings --from-beginning --exit-at-end
  varve topic create --help`;

/** Every command that is not a server. */
export function addToolCommands(program: Command): void {
  addMessageCommands(program);
  addTenantCommands(program);
  addNamespaceCommands(program);
  addTopicCommands(program);
  addSubscriptionCommands(program);
  addGroupCommands(program);
  addExplainCommand(program);
  addConnectorCommands(program);
  addAccessCommands(program);
  addClusterCommands(program);
  addStorageCommands(program);
  addBackupCommands(program);
  addPlanCommand(program);
  program.addHelpText('after', EXAMPLES);
}
