# No bookies: topics, subscriptions and groups are all in the object store. Give objectStore.url too.
settings:
  storage.class: diskless
bookie:
  replicas: 0
broker:
  # One for each of three zones, so that no record need cross between them.
  replicas: 3
