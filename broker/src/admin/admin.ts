import { Losses } from '../recovery/losses.ts';
import type { AdminContext } from './admin-context.ts';
import { Connectors } from './connectors.ts';
import { DeadLetters } from './dead-letters.ts';
import { Finder } from './finder.ts';
import { Grants } from './grants.ts';
import { Groups } from './groups.ts';
import { Namespaces } from './namespaces.ts';
import { Publisher } from './publisher.ts';
import { Redrives } from './redrives.ts';
import { Settings } from './settings.ts';
import { Storage } from './storage.ts';
import { Subscriptions } from './subscriptions.ts';
import { Tenants } from './tenants.ts';
import { Topics } from './topics.ts';

/** What an administrator can do, in no protocol's terms. Any broker does it for the whole cluster. */
export class Admin {
  readonly tenants: Tenants;
  readonly namespaces: Namespaces;
  readonly topics: Topics;
  readonly subscriptions: Subscriptions;
  readonly groups: Groups;
  readonly deadLetters: DeadLetters;
  readonly redrives: Redrives;
  readonly connectors: Connectors;
  readonly settings: Settings;
  readonly grants: Grants;
  readonly losses: Losses;
  readonly storage: Storage;
  readonly finder: Finder;
  readonly publisher: Publisher;

  constructor(readonly context: AdminContext) {
    this.topics = new Topics(context);
    this.namespaces = new Namespaces(context, this.topics);
    this.tenants = new Tenants(context, this.namespaces);
    this.subscriptions = new Subscriptions(context, this.topics);
    this.groups = new Groups(context);
    this.deadLetters = new DeadLetters(context, this.topics);
    this.redrives = new Redrives(context, this.topics, this.subscriptions);
    this.connectors = new Connectors(context, this.topics);
    this.settings = new Settings(context);
    this.grants = new Grants(context);
    this.losses = new Losses(context);
    this.storage = new Storage(context);
    this.finder = new Finder(context);
    this.publisher = new Publisher(context);
  }
}
