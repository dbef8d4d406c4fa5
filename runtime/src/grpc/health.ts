import {
  type handleServerStreamingCall,
  type handleUnaryCall,
  status,
  type UntypedServiceImplementation,
} from '@grpc/grpc-js';

export const HEALTH_SERVICE = 'grpc.health.v1.Health';
const WATCH_INTERVAL_MS = 500;

interface HealthRequest {
  readonly service: string;
}

interface HealthReply {
  readonly status: 'SERVING' | 'NOT_SERVING' | 'SERVICE_UNKNOWN';
}

/** Answers for the process, which has the empty name, and for its one service. */
export function healthHandlers(serviceName: string, isReady: () => boolean): UntypedServiceImplementation {
  const healthOf = ({ service }: HealthRequest): HealthReply => {
    if (service !== '' && service !== serviceName) return { status: 'SERVICE_UNKNOWN' };
    return { status: isReady() ? 'SERVING' : 'NOT_SERVING' };
  };
  const Check: handleUnaryCall<HealthRequest, HealthReply> = ({ request }, respond) => {
    const health = healthOf(request);
    if (health.status !== 'SERVICE_UNKNOWN') respond(null, health);
    else respond({ code: status.NOT_FOUND, details: `this process serves ${serviceName}` });
  };
  const Watch: handleServerStreamingCall<HealthRequest, HealthReply> = (call) => {
    let told: HealthReply | undefined;
    const tell = (): void => {
      const health = healthOf(call.request);
      if (health.status !== told?.status) call.write(health);
      told = health;
    };
    const timer = setInterval(tell, WATCH_INTERVAL_MS).unref();
    call.once('cancelled', () => clearInterval(timer));
    tell();
  };
  return { Check, Watch };
}
