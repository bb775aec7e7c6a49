extension Collection<String> {
  /// The candidate that `word` is most likely a slip for, if any is close.
  package func nearest(to word: String) -> String? {
    let typed: [UInt8] = word.folded
    guard !typed.isEmpty, typed.count <= 200 else { return nil }
    let tolerance: Int = Swift.max(1, typed.count / 4)
    let ranked: [(candidate: String, distance: Int)] = compactMap { candidate in
      let spelled: [UInt8] = candidate.prefix(200).folded
      let distance: Int = editDistance(typed, spelled)
      if distance <= tolerance { return (candidate, distance) }
      let isRelated: Bool =
        Swift.min(typed.count, spelled.count) >= 3
        && (typed.starts(with: spelled) || spelled.starts(with: typed) && typed.count * 2 >= spelled.count)
      return isRelated ? (candidate, tolerance + distance) : nil
    }
    return ranked.min { $0.distance < $1.distance }?.candidate
  }
}

/// Insertions, deletions, substitutions and swaps of neighbours each count one.
private func editDistance(_ left: [UInt8], _ right: [UInt8]) -> Int {
  var twoBack: [Int] = []
  var previous: [Int] = Array(0...right.count)
  for row in left.indices {
    var current: [Int] = [row + 1]
    for column in right.indices {
      let substitution: Int = previous[column] + (left[row] == right[column] ? 0 : 1)
      var best: Int = min(substitution, previous[column + 1] + 1, current[column] + 1)
      if row > 0, column > 0, left[row] == right[column - 1], left[row - 1] == right[column] {
        best = min(best, twoBack[column - 1] + 1)
      }
      current.append(best)
    }
    (twoBack, previous) = (previous, current)
  }
  return previous[right.count]
}
