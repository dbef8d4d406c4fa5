import { isLoopback, type Logger } from '@varve/runtime';
import { type AccessConfig, takesTokens } from '../config/access-options.ts';
import type { CredentialConfig } from './credentials.ts';

type ExposureConfig = CredentialConfig &
  Partial<AccessConfig> & {
    readonly bind: string;
    readonly metadata?: string;
  };

/**
 * Warns of the ways to the data that need no credentials, where the flags suggest that strangers are about.
 * @param ports names those that this server has for members
 */
export function warnOfOpenDoors(logger: Logger, config: ExposureConfig, ports: string): void {
  if (!takesTokens(config) && isLoopback(config.bind)) return;
  if (config['member-name'] === undefined) {
    const remedy = 'give --member-name and a certificate';
    logger.warn({ bind: config.bind }, `anyone who can reach ${ports} can read and change data; ${remedy}`);
  }
  if (config.metadata !== undefined && config['metadata-auth-file'] === undefined) {
    logger.warn(
      {},
      'anyone who can reach ZooKeeper can read and change the metadata; give --metadata-auth-file',
    );
  }
}
