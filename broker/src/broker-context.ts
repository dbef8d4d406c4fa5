import type { LogContext } from '@varve/log';
import type { Catalog } from './catalog/catalog.ts';

export interface BrokerContext extends LogContext {
  readonly catalog: Catalog;
}
