import Bytes
import OS

/// A way in which bytes hold other bytes: a compression, or an archive.
package protocol Container: SendableMetatype {
  /// Whether it is undone even for a job's `filter`, which otherwise gets what the source sent.
  static var isUndoneForFilter: Bool { get }

  /// Whether a member can be reached only by unpacking those before it.
  static var isSolid: Bool { get }

  /// `start` is the payload's first 512 bytes, or all that it has.
  static func claims(_ start: [UInt8]) -> Bool

  /// Lends each member but folders. Throws if the body is cut or damaged, even after its last member.
  static func forEachMember(of body: any ByteStore, until stop: StopSignal, _ take: (Member) throws -> Void)
    throws
}

extension Container {
  package static var isUndoneForFilter: Bool { false }
  package static var isSolid: Bool { false }
}

/// One file in a container. It is unpacked only if it is read, which it can be once.
package struct Member {
  package typealias Sink = (UnsafeRawBufferPointer) throws -> Void

  /// Nil in a compression, which has just the one.
  let name: String?

  /// As the container says, which need not be true.
  let size: Int

  /// What only unpacking into a folder needs.
  var header: MemberHeader?

  let read: (_ take: Sink) throws -> Void

  package init(name: String?, size: Int = 0, read: @escaping (_ take: Sink) throws -> Void) {
    (self.name, self.size, self.read) = (name, size, read)
  }
}

/// What an archive says of a member besides its content.
package struct MemberHeader {
  package enum Kind {
    case file
    case symbolicLink(to: String)

    /// The content of an earlier member, by that one's path.
    case hardLink(to: String)

    /// Such as a device.
    case special
  }

  /// As it is written, so it may lead anywhere.
  package let path: String
  package let kind: Kind
  package let mode: UInt32

  /// For each folder on its way, from the top: the mode that the archive has given that so far.
  package var folderModes: [UInt32] = []
}
