import Bytes
import Model

/// Staged rows as they are saved between runs: a list of their fields, and their blocks.
extension StagedRows {
  /// Changes whenever the layout of blocks does, so that older files are dropped, not misread.
  package static let savedFormat: Int = 1

  package func saved() throws -> (fields: JSON, blocks: any ByteStore) {
    (
      fields.map { JSON(["identity": $0.identity.text, "name": $0.name, "optional": $0.needsValues]) }.json,
      try blocks()
    )
  }

  /// The blocks are trusted, so the caller must have checked that they are the ones it saved.
  package func absorb(savedFields: JSON, blocks: any ByteStore) throws {
    let fields: [Field] = savedFields.elements.map { saved in
      var field: Field = Field(
        identity: Field.Identity(stored: saved["identity"].string ?? ""), name: saved["name"].string ?? "")
      field.needsValues = saved["optional"].isTrue
      return field
    }
    try absorb(RowCursor(blocks: blocks, fieldCount: fields.count, stop: stop), fields: fields) { _ in [] }
  }
}

/// Staged rows that wait, within a run, in a spool that many share.
extension StagedRows {
  package struct Parked {
    fileprivate let fields: [Field]
    fileprivate let nullFields: [Field]
    fileprivate let range: Range<Int>
  }

  package func park(in spool: Spool) throws -> Parked {
    let start: Int = spool.size
    try blocks().forEachChunk(until: stop) { try spool.append($0) }
    return Parked(fields: fields, nullFields: nullFields, range: start..<spool.size)
  }

  package func absorb(_ parked: Parked, from spool: Spool) throws {
    let cursor = RowCursor(
      blocks: ByteRange(of: spool, range: parked.range), fieldCount: parked.fields.count, stop: stop)
    try absorb(cursor, fields: parked.fields) { _ in [] }
    try noteNulls(in: parked.nullFields)
  }
}
