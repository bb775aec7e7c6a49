import Model

/// Turns the number in a cell into the value that it stands for. Each result lasts until the next.
final class SheetNumbers {
  private let countsFrom1904: Bool
  private var output: ByteBuffer = ByteBuffer()

  /// Neighbouring cells tend to share their day.
  private var lastDate: CivilDate = CivilDate(daysSince1970: 0)

  private static let dayLength: Int = 86_400_000

  /// From the year 1 to the end of 9999, as days since 1970.
  private static let days: ClosedRange<Int> = -719_162...2_932_896

  init(countsFrom1904: Bool) { self.countsFrom1904 = countsFrom1904 }

  /// A code is `.plainText`, which tells it from text that was typed.
  @inline(__always) func cell(_ written: UnsafeBufferPointer<UInt8>, as format: NumberFormat) -> Cell {
    let number: Cell =
      SheetNumbers.kind(ofShort: written).map { Cell(kind: $0, bytes: written) } ?? respelled(written)
    if case .number = format { return number }
    guard number.kind == .integer || number.kind == .real else { return number }
    guard case .code(let places) = format else {
      return moment(Numbers.real(number.bytes), as: format) ?? number
    }
    return number.kind == .integer && number.bytes.first?.isDigit == true
      ? code(Array(number.bytes), in: places) : number
  }

  /// For a cell that holds its date as ISO 8601 text.
  func date(_ written: UnsafeBufferPointer<UInt8>, as format: NumberFormat) -> Cell {
    let text = String(utf8: written)
    let isTime: Bool = text.utf8.dropFirst(2).first == UInt8(ascii: ":")
    guard let time = Instant(iso: isTime ? "1970-01-01T" + text : text), !text.contains("+"),
      text.count(where: { $0 == "-" }) <= 2
    else { return Cell(kind: .date, bytes: written) }
    output.count = 0
    write(Int(time.milliseconds), hasDate: !isTime, hasTime: format == .date(hasTime: true) || isTime)
    return Cell(kind: .date, bytes: output.bytes)
  }

  /// Nil unless it is written in the one shortest way, as most are.
  @inline(__always) private static func kind(ofShort bytes: UnsafeBufferPointer<UInt8>) -> CellKind? {
    let first: Int = bytes.first == UInt8(ascii: "-") ? 1 : 0
    guard bytes.count > first, bytes.count <= 15, bytes[first].isDigit else { return nil }
    var point: Int?
    for index in first..<bytes.count where !bytes[index].isDigit {
      guard point == nil, bytes[index] == UInt8(ascii: ".") else { return nil }
      point = index
    }
    guard bytes[first] != 48 || point == first &+ 1 || bytes.count == 1 else { return nil }
    return point == nil ? .integer : bytes[bytes.count &- 1] > 48 ? .real : nil
  }

  /// Excel writes 4.1 as 4.0999999999999996, and others write 12 as 12.0.
  private func respelled(_ written: UnsafeBufferPointer<UInt8>) -> Cell {
    let text: String = String(utf8: written).trimmed
    guard Numbers.isNumber(written.unpadded), let real = Double(text) else {
      return Cell(kind: Double(text) == nil ? .text : .fault, bytes: written)
    }
    let whole: Int64? =
      Int64(text) ?? Int64(exactly: real).flatMap { $0.magnitude <= Numbers.largestExactInteger ? $0 : nil }
    if whole == nil, written.dropFirst().allSatisfy(\.isDigit), !Numbers.isExactAsReal(written) {
      return Cell(kind: .text, bytes: written)
    }
    output.count = 0
    output.append((whole.map(String.init) ?? real.description).utf8)
    return Cell(
      kind: whole.map { $0.magnitude > Numbers.largestExactInteger ? .wideInteger : .integer } ?? .real,
      bytes: output.bytes)
  }

  private func code(_ given: [UInt8], in places: [UInt8]) -> Cell {
    var digits: [UInt8] = given
    let filled: [UInt8] = places.reversed().map { $0 == 48 ? digits.popLast() ?? 48 : $0 }
    output.count = 0
    output.append(digits + filled.reversed())
    return Cell(kind: .plainText, bytes: output.bytes)
  }

  /// Nil if no calendar has it.
  private func moment(_ serial: Double, as format: NumberFormat) -> Cell? {
    guard abs(serial) < 3_000_000 else { return nil }
    let time = Int((serial * Double(SheetNumbers.dayLength)).rounded())
    let isWithinDay: Bool = (0..<SheetNumbers.dayLength).contains(time)
    if format == .duration || format == .time && time < SheetNumbers.dayLength
      || isWithinDay && !countsFrom1904
    {
      output.count = 0
      if time < 0 { output.append("-".utf8) }
      write(time: abs(time))
      return Cell(kind: .date, bytes: output.bytes)
    }
    // Excel counts a 29 February 1900, so the days before that lie one later.
    let start: Int = countsFrom1904 ? -24_107 : (1..<60).contains(serial) ? -25_568 : -25_569
    let moment: Int = time + start * SheetNumbers.dayLength
    guard SheetNumbers.days.contains(moment.flooredQuotient(by: SheetNumbers.dayLength)) else { return nil }
    output.count = 0
    write(moment, hasDate: true, hasTime: format != .date(hasTime: false))
    return Cell(kind: .date, bytes: output.bytes)
  }

  /// A time that isn't midnight is written even if the cell doesn't show it.
  private func write(_ moment: Int, hasDate: Bool, hasTime: Bool) {
    let day: Int = moment.flooredQuotient(by: SheetNumbers.dayLength)
    let time: Int = moment - day * SheetNumbers.dayLength
    guard hasDate else { return write(time: time) }
    if lastDate.daysSince1970 != day { lastDate = CivilDate(daysSince1970: day) }
    write(lastDate.year, width: 4)
    write(lastDate.month, width: 2, after: "-")
    write(lastDate.day, width: 2, after: "-")
    guard hasTime || time > 0 else { return }
    output.append("T".utf8)
    write(time: time)
  }

  private func write(time: Int) {
    write(time / 3_600_000, width: 2)
    write(time / 60_000 % 60, width: 2, after: ":")
    write(time / 1000 % 60, width: 2, after: ":")
    if time % 1000 > 0 { write(time % 1000, width: 3, after: ".") }
  }

  private func write(_ number: Int, width: Int, after mark: Unicode.Scalar? = nil) {
    if let mark { output.append(CollectionOfOne(UInt8(ascii: mark))) }
    if width > 1 || number > 9 { write(number / 10, width: width - 1) }
    output.append(CollectionOfOne(48 + UInt8(number % 10)))
  }
}
