import Dispatch
import Model
import OS

/// The one timer, re-armed for whichever job is due first. Use it only on its queue.
final class Alarm {
  private let timer: any DispatchSourceTimer

  /// It sleeps on the steady clock, since a wall-clock timer would sleep for a year after the clock
  /// stepped back by one. Looking up this often bounds the delay after a suspend or a step forward.
  static let longestSleep: TimeSpan = .seconds(60)

  init(queue: DispatchQueue, ring: @escaping @Sendable () -> Void) {
    timer = DispatchSource.makeTimerSource(queue: queue)
    timer.setEventHandler(handler: ring)
    timer.activate()
  }

  deinit { timer.cancel() }

  func set(for time: Instant?, now: Instant) {
    guard let time else { return timer.schedule(deadline: .distantFuture) }
    let sleep: TimeSpan = (time - now).clamped(to: TimeSpan.zero...Alarm.longestSleep)
    timer.schedule(deadline: .now() + .milliseconds(Int(sleep.milliseconds)))
  }
}
