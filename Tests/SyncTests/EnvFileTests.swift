import Model
import Running
import TestSupport
import Testing

@Suite struct EnvValues {
  @Test(arguments: [
    #"'it'\''s'"#, #""x"y"#, "v\t# note", #""a"'b'\ c # note"#, ##""x"#y"##, #""x";"#, "\"a \nb\"",
    "\"a\\\nb\"", #"'a\'"#,
    #""\"\$\`\\\q""#, "#x", "a#b", "''", "",
  ])
  func areWhatAShellReads(written: String) throws {
    let text = "export\tA=\(written)\nB=2\n"
    #expect(try EnvFile.parse(text, path: "f") == ["A": shell(text + #"printf %s "$A""#), "B": "2"])
  }

  @Test(arguments: ["two words", "pa$$word", "it's", #"{"a": "b"}"#, #"C:\dir\"#, "a;b&c"])
  func thatStartWithNoQuoteAreTakenAsWritten(written: String) throws {
    #expect(try EnvFile.parse("A = \(written) # note\r\n", path: "f") == ["A": written])
  }

  @Test(arguments: [#""x" y"#, "'it's'", #""open"#, #""x"$HOME"#, #""x"; B=1"#, "a\0b"])
  func thatAShellWouldNotJustAssignFailWithTheirLine(written: String) {
    let failure = #expect(throws: Failure.self) { try EnvFile.parse("# note\nA=\(written)\n", path: "f") }
    #expect(failure?.message == "f:2: the value of A can't be read")
  }
}
