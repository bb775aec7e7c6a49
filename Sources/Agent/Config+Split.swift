import Config
import Model
import Schedule

extension Config {
  /// Of a config that hasn't been narrowed.
  package func split(like shard: Shard) throws(ConfigError) -> Split {
    try checkPlacesAreKnown()
    return Split(of: jobs, writtenPlaces: writtenPlaces, in: folder, among: shard.siblings)
  }

  package func narrowed(to shard: Shard) throws(ConfigError) -> Config {
    shard.isWhole ? self : narrowed(to: shard, owners: try split(like: shard).owners)
  }
}
