/// What a tap's messages show about one stream, and the one judge of what follows from that: which of its
/// records land, and whether they are all that the source has. It only decides.
///
/// An *attempt* is one start of the tap. A reading that was resumed has several.
struct StreamEvidence {
  struct Verdict: Equatable {
    /// The ordinals of the records that land.
    var kept: [Range<Int>]

    /// Whether they are all that the source has.
    var isComplete: Bool

    /// Whether the tap has said, by a new version, that all other rows are gone.
    var sweeps: Bool

    /// Whether they are from several attempts, which may overlap.
    var isSpliced: Bool
    var state: StreamState
  }

  /// Records that follow each other with one version, in one attempt.
  private struct Stretch {
    let start: Int
    let version: String?
    let attempt: Int
  }

  private var stretches: [Stretch] = []
  private var activeVersion: String?

  var stretchCount: Int { stretches.count }
  var hasVersion: Bool { activeVersion != nil }

  mutating func noteRecord(_ ordinal: Int, version: String?, attempt: Int) {
    guard stretches.last.map({ $0.version != version || $0.attempt != attempt }) ?? true else { return }
    stretches.append(Stretch(start: ordinal, version: version, attempt: attempt))
  }

  mutating func activate(_ version: String) { activeVersion = version }

  /// `scopes` has one for each attempt. Call it only once the tap has exited with 0. `hasRowsToLose` says
  /// that a whole stream would remove the stored rows which it lacks.
  func verdict(
    records count: Int, scopes: [Bookmarks.Scope], hasKey: Bool, hasRowsToLose: Bool, isFull: Bool,
    after earlier: StreamState?
  ) -> Verdict {
    let sweeps: Bool = (isFull || activeVersion != earlier?.version) && hasAllOfActiveVersion(scopes: scopes)
    let last: Int = stretches.last?.attempt ?? 0
    // With a key, a record that comes again does no harm, and so none is dropped on a guess.
    let first: Int = hasKey ? 0 : stretches.last { scopes[$0.attempt] == .whole }?.attempt ?? 0
    let kept: [(stretch: Stretch, end: Int)] = zip(stretches, stretches.dropFirst().map(\.start) + [count])
      .filter {
        stretch, _ in
        sweeps && stretch.version != nil ? stretch.version == activeVersion : stretch.attempt >= first
      }
    let isComplete: Bool = sweeps || scopes[last] == .whole

    var state: StreamState = earlier ?? StreamState()
    state.version = stretches.last?.version ?? activeVersion ?? earlier?.version
    state.isMixed = !sweeps && earlier.map { $0.isMixed || $0.version != state.version } == true
    let isActivatedLate: Bool = activeVersion != nil && activeVersion == earlier?.version && state.isMixed
    // A tap's state may run ahead of its records, so a resumed read doesn't prove that a row is gone.
    let isPutOff: Bool = isActivatedLate && scopes[0] != .narrowed || hasRowsToLose && scopes[0] == .whole
    state.owesRemoval = !sweeps && !(isComplete && hasRowsToLose) && (state.owesRemoval || isPutOff)
    return Verdict(
      kept: kept.map { $0.start..<$1 }, isComplete: isComplete, sweeps: sweeps,
      isSpliced: kept.first?.stretch.attempt != kept.last?.stretch.attempt, state: state)
  }

  /// Meltano's SDK gives a child stream a new version even when only some of its parents are read.
  private func hasAllOfActiveVersion(scopes: [Bookmarks.Scope]) -> Bool {
    guard let activeVersion, stretches.last?.version ?? activeVersion == activeVersion else { return false }
    guard let first: Stretch = stretches.first(where: { $0.version == activeVersion }) else {
      return [.whole, .unknown].contains(scopes[0])
    }
    return scopes[first.attempt] != .narrowed
  }
}
