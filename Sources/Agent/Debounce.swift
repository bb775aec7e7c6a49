import Dispatch
import Model
import OS

/// Acts on a flurry of changes once it is over, or once it has gone on for ten times as long as the
/// quiet that ends it. Use it only on its queue.
final class Debounce: @unchecked Sendable {  // The queue that it is made for guards `firstChange`.
  private let timer: any DispatchSourceTimer
  private var firstChange: DispatchTime?

  init(queue: DispatchQueue, act: @escaping @Sendable () -> Void) {
    timer = DispatchSource.makeTimerSource(queue: queue)
    timer.setEventHandler { [weak self] in
      self?.firstChange = nil
      act()
    }
    timer.activate()
  }

  deinit { timer.cancel() }

  func noteChange(quiet: TimeSpan = TimeSpan(milliseconds: 150)) {
    let first: DispatchTime = firstChange ?? .now()
    firstChange = first
    timer.schedule(deadline: min(.now() + quiet.seconds, first + quiet.seconds * 10))
  }
}
