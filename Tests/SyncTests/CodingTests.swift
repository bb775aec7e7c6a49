import Bytes
import HTTP
import Model
import Testing

@Suite struct Base64PercentAndDates {
  @Test(arguments: [("", ""), ("f", "Zg=="), ("fo", "Zm8="), ("foo", "Zm9v"), ("é:\0?", "w6k6AD8=")])
  func base64(text: String, encoded: String) { #expect(text.base64 == encoded) }

  @Test(arguments: [
    ("", ""), ("a-._~", "a-._~"), ("a b+/&=%", "a%20b%2B%2F%26%3D%25"), ("é\0x", "%C3%A9%00x"),
  ])
  func percentCoding(text: String, encoded: String) {
    #expect(text.percentEncoded == encoded && encoded.percentDecoded == text)
  }

  @Test func whatIsNoEscapeStays() { #expect("100% a+b %4 %zz %41".percentDecoded == "100% a+b %4 %zz A") }

  @Test func aValueThatIsTooLongForOneCallIsEncodedWhole() {
    #expect(String(repeating: "/", count: 9_000_000).percentEncoded.utf8.count == 27_000_000)
  }

  @Test(
    arguments: [
      ("0000-01-01", -719_528), ("1900-03-01", -25_508), ("1969-12-31", -1), ("2000-02-29", 11_016),
      ("9999-12-31", 2_932_896), ("1900-02-29", nil), ("2026-04-31", nil), ("2026-13-01", nil),
    ] as [(String, Int64?)])
  func dates(text: String, days: Int64?) {
    let time = Instant(iso: text)
    #expect(time?.milliseconds == days.map { $0 * 86_400_000 })
    #expect(time?.iso == days.map { _ in text + "T00:00:00.000Z" })
  }
}
