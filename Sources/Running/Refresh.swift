import Model

extension TimeSpan? {
  /// For `refresh`, where nil is never. A last time in the future means that the clock stepped back.
  package func isDue(since last: Instant?, at now: Instant) -> Bool {
    guard let self else { return false }
    return last.map { now - $0 >= self || $0 > now } ?? true
  }
}
