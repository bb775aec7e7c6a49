import CSQLite
import Glibc
import Model
import OS

package struct SQLiteError: DatabaseError {
  private let code: Int32
  private var systemCode: Int32 = 0
  package let message: String
  package let path: String

  init(connection: OpaquePointer?, path: String) {
    code = sqlite3_errcode(connection)
    var systemCode: Int32 =
      code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(connection) : 0
    // SQLite reports only its last try, which was to read a file that it had failed to make.
    if code == SQLITE_CANTOPEN, access(Path.parent(of: path), W_OK) != 0 { systemCode = errno }

    let cause: String = systemCode == 0 ? "" : " (\(String(cString: strerror(systemCode)).lowercased()))"
    message = String(cString: sqlite3_errmsg(connection)) + cause
    self.path = path
    self.systemCode = systemCode
  }

  init(message: String, path: String) {
    code = SQLITE_ERROR
    self.message = message
    self.path = path
  }

  init(damage: String, path: String) { (code, message, self.path) = (SQLITE_CORRUPT, damage, path) }

  package var description: String { path.isEmpty ? message : "\(path): \(message)" }
  package var isBusy: Bool { code == SQLITE_BUSY }
  package var isConstraint: Bool { code == SQLITE_CONSTRAINT }
  package var isDamage: Bool { code == SQLITE_CORRUPT || code == SQLITE_NOTADB }

  /// Whether the file can't be made or written.
  package var isOfTheDisk: Bool {
    [SQLITE_FULL, SQLITE_IOERR, SQLITE_READONLY, SQLITE_CANTOPEN].contains(code)
  }

  /// Whether the connection is one that SQLite could open only for reading. It stays so for life.
  package var isReadOnly: Bool { code == SQLITE_READONLY }

  /// Whether the SQL itself is at fault, rather than the file or the machine.
  package var isInStatement: Bool { code == SQLITE_ERROR }

  package var hint: String? {
    switch code {
    case _ where systemCode == EMFILE || systemCode == ENFILE: SystemError.descriptorHint
    case SQLITE_BUSY: "another program holds a write transaction on it; end that"
    case SQLITE_FULL, SQLITE_IOERR: "check the disk's free space"
    case SQLITE_READONLY, SQLITE_CANTOPEN, SQLITE_PERM:
      "check the permissions of the file and of its folder, and that the disk is neither read-only nor full"
    case SQLITE_CORRUPT, SQLITE_NOTADB: "restore it from a backup, or move it away to start afresh"
    case SQLITE_CONSTRAINT: "a constraint or trigger on the table refuses the source's data"
    default: nil
    }
  }
}
