import Model

/// Rendezvous hashing: each shard draws a score for a key, and the highest has it. A score doesn't depend on the
/// number of shards, so one more takes keys from the others and moves none among them.
///
/// Agents of different releases work side by side, so the scores must never change.
package enum Rendezvous {
  /// `shards` are the siblings of one.
  package static func owner(of key: String, among shards: [Shard]) -> Shard {
    let seed: UInt64 = key.stableHash
    var best: (shard: Shard, score: UInt64) = (.whole, 0)
    for shard in shards {
      let drawn: UInt64 = score(of: shard.index, from: seed)
      if drawn >= best.score { best = (shard, drawn) }
    }
    return best.shard
  }

  /// SplitMix64's output of that number. FNV-1a alone would give like names like scores.
  private static func score(of index: Int, from seed: UInt64) -> UInt64 {
    var bits: UInt64 = seed &+ UInt64(index + 1) &* 0x9e37_79b9_7f4a_7c15
    bits = (bits ^ (bits >> 30)) &* 0xbf58_476d_1ce4_e5b9
    bits = (bits ^ (bits >> 27)) &* 0x94d0_49bb_1331_11eb
    return bits ^ (bits >> 31)
  }
}
