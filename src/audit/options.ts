import type { Receiver } from './notify/receiver';
import type { Topic } from './notify/topics';
import type { RetentionLimits } from './retention';
import type { NOTIFY_FORMATS } from './sinks/notifier';

/** What the server's flags and environment say about the audit trail. */
export interface AuditOptions extends RetentionLimits {
  /** Without one, no notification is sent. */
  notifyReceiver?: Receiver;
  notifyFormat: keyof typeof NOTIFY_FORMATS;
  notifyOn: Topic[];
  openReports?: boolean;
}
