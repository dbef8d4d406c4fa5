/**
 * A map for what comes and goes quickly, and may lead to large buffers. Each table that a `Map` outgrows still points at
 * its values, and in V8's old generation that keeps them until a full collection. So each is in a box, which is emptied.
 */
export class TransientMap<Key, Value> {
  private readonly boxes = new Map<Key, { value: Value | undefined }>();

  set(key: Key, value: Value): void {
    this.boxes.set(key, { value });
  }

  take(key: Key): Value | undefined {
    const box = this.boxes.get(key);
    if (!box) return undefined;
    const { value } = box;
    box.value = undefined;
    this.boxes.delete(key);
    return value;
  }

  takeAll(): Value[] {
    return [...this.boxes.keys()].map((key) => this.take(key) as Value);
  }

  get oldest(): Value | undefined {
    const [box] = this.boxes.values();
    return box?.value;
  }
}
