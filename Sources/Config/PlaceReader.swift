import Model
import OS

/// Reads the keys that name a place on this machine for a job to write.
enum PlaceReader {
  static func database(_ entry: Entry?, from folder: String) -> String {
    Path.resolve(entry?.text() ?? "data.db", from: folder)
  }
}
