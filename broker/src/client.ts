/** The far end of a producer or a consumer, as a front end presents it. */
export interface Client {
  /** The broker has let go of it, and it should look the topic up again. */
  disconnected(): void;
  /** Another client wants its place. If it does not answer, it is closed by the time this resolves. */
  probe(): Promise<void>;
}
