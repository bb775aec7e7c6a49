import Model

extension StreamEvidence.Verdict {
  /// Why the table may differ from its stream's source.
  func doubts(about table: TableJob, isIncremental: Bool, isFull: Bool) -> [Warning] {
    var warnings: [Warning] = []
    if table.key.isEmpty, table.appendColumn == nil, isIncremental || !isComplete {
      warnings.append(
        Warning(
          "the stream has no key and may send only some of its rows, so none is removed, and one that changes lands beside its old self; set `key`, or `append`",
          topic: "key"))
    }
    if table.key.isEmpty, isSpliced {
      warnings.append(
        Warning(
          "the stream has no key and was resumed, so a record that the tap sent again is there twice; set `key`",
          topic: "resumed"))
    }
    if state.lacksSnapshot, table.appendColumn == nil {
      warnings.append(
        Warning(
          "the tap seems to have sent only the changes in the log, so older rows may be missing or stale; have it begin with a snapshot, or run it once with `replication-method: FULL_TABLE`; if its source is empty, drop the table",
          topic: "snapshot"))
    }
    if state.owesRemoval, !table.stream.keepsRows {
      warnings.append(
        Warning(
          "a read of the whole stream was spread over several runs, so the rows that it lacks are still there; run it with `--full`, or keep them with `delete_missing: false`",
          topic: "version"))
    } else if table.deletion.deletesMissing, !table.key.isEmpty, !isComplete, !isFull, !state.followsLog,
      !table.stream.namesRefresh
    {
      warnings.append(
        Warning(
          "the tap may send only some of the stream, so `delete_missing` removes nothing until a full read; set `refresh`, even if to `never`",
          topic: "refresh", about: .run))
    }
    return warnings
  }
}
