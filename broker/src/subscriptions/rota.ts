import Denque from 'denque';

/** Items that take turns. One that is found ineligible drops out until it is added again. */
export class Rota<T> {
  private readonly order = new Denque<T>();
  private readonly members = new Set<T>();

  constructor(private readonly isEligible: (item: T) => boolean) {}

  add(item: T): void {
    if (this.members.has(item)) return;
    this.members.add(item);
    this.order.push(item);
  }

  /** Whose turn it is. */
  current(): T | undefined {
    for (let item = this.order.peekFront(); item !== undefined; item = this.order.peekFront()) {
      if (this.isEligible(item)) return item;
      this.order.shift();
      this.members.delete(item);
    }
    return undefined;
  }

  endTurn(): void {
    const item = this.order.shift();
    if (item !== undefined) this.order.push(item);
  }

  remove(item: T): void {
    if (this.members.delete(item)) this.order.removeOne(this.order.toArray().indexOf(item));
  }
}
