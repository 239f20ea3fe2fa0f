// Golden bytes. A change that breaks one of these needs a new version, and a reader for the old one.
#include <iomanip>

#include "daemon/storage/durability/journal.hpp"
#include "protocol/streams/description.hpp"
#include "protocol/wire/codec.hpp"
#include "protocol/wire/contact.hpp"
#include "protocol/wire/messages.hpp"
#include "tests/unit/checks.hpp"

using namespace sluice::internal;
using namespace std::chrono_literals;

namespace {

std::string hex(const Bytes& bytes) {
  std::string text;
  for (const std::byte byte : bytes)
    text += cat(std::hex, std::setfill('0'), std::setw(2), static_cast<int>(byte));
  return text;
}

std::string unspaced(std::string text) {
  std::erase(text, ' ');
  return text;
}

}  // namespace

TEST_CASE("protocol version 2: the handshake") {
  static_assert(protocol_version == 2);
  const std::string preamble = "01000000 74 02000000 ";
  const auto [question, bytes] = GENERATE(table<EndpointRequest, std::string>({
      {ConnectRequest{"s", 2}, "00 01000000 73 02000000"},
      {AdmitRequest{7, "m", {2}, {Transport::tcp}, 4096, CommSetup{3, true}},
       "01 0700000000000000 01000000 6d 01000000 02000000 01000000 04 0010000000000000 01 03000000 01"},
      {Attach{7, 3, {"h", 4}, Transport::pull, std::nullopt, 9, true, 5ns},
       "02 0700000000000000 03000000 01000000 68 04000000 03 00 0900000000000000 01 0500000000000000"},
      {Stop{}, "03"},
      {OpenTcpStream{7, 3, true}, "04 0700000000000000 03000000 01"},
      {StatusQuery{}, "05"},
      {OperatorCommand{OperatorAction::end, "m"}, "06 02 01000000 6d"},
  }));
  CHECK(hex(encode_endpoint_request("t", question)) == unspaced(preamble + bytes));
}

TEST_CASE("protocol version 2: the answers") {
  CHECK(hex(encode_endpoint_reply(Failure{Code::mismatch, "no"})) == unspaced("00 05 02000000 6e6f"));
  const ServiceEndpoints endpoints{{{"h", {1, 2, 3, 4}, {"a", 5, "m", "n"}, 6, 7}}, "p", "M"};
  const ConnectReply connect_reply{
      7,  endpoints, {6, Transport::push, 8ns}, {{.format = Format::cdf2}, {}, {{"g", {"m"}, true, 9ns}}},
      {}, "t"};
  CHECK(
      hex(encode_endpoint_reply(connect_reply)) ==
      unspaced("01 0700000000000000 01000000 01000000 68 01000000 02000000 0300000000000000 0400000000000000 "
               "01000000 61 05000000 01000000 6d 01000000 6e 06000000 07000000 01 01000000 70 01000000 4d "
               "0600000000000000 02 0800000000000000 01 01 00 00 00000000 00 000000 00000000 00000000 "
               "01000000 01000000 67 01000000 01000000 6d 01 01 0900000000000000 00000000 01000000 74 00"));
  CHECK(hex(encode_endpoint_reply(AdmitReply{{1, 2, 3, true, 4}})) ==
        unspaced("02 0100000000000000 02000000 0300000000000000 01 04000000"));
  CHECK(hex(encode_endpoint_reply(CommandDone{})) == "03");
  CHECK(hex(encode_endpoint_reply(StatusReply{"1"})) == unspaced("04 01000000 31"));
}

TEST_CASE("stream description version 1") {
  const Period two_days{Period::Unit::day, 2};
  const StreamRule rule{
      "p", "n", {"c"},
      "f", {},  {two_days, two_days, two_days, Date{3, 4, 5, 6}, two_days, std::nullopt, Stamping::end}};
  Bytes bytes = encode_streams({{rule}});
  CHECK(hex(bytes).starts_with(unspaced("01000000 01000000 01000000 70 01000000 6e")));
  CHECK(encode_streams(decode_streams(bytes)) == bytes);
  bytes[0] = std::byte{2};
  CHECK_THROWS_WITH(decode_streams(bytes), ContainsSubstring("describes its streams in version 2"));
}

TEST_CASE("protocol version 2: the channel") {
  const Schema schema{
      "s",
      {Format::cdf5, Existing::append, true, {{"k", "v"}}, "g", {Compression::zstd, 3, 4}, {{"T"}}},
      {{"x", 2}},
      {{"T", Type::f32, {{"x", 2}}, 1, 0, 1, {}, 0}},
      {{"a", Type::text, {std::byte{'b'}}}}};
  const auto [call, bytes] = GENERATE_COPY(table<Call, std::string>({
      {OpenContext{{Notation::fortran}}, "00 01"},
      {PlanLayout{1, true, {{5, 8}}}, "01 01000000 01 0500000000000000 0800000000000000 00"},
      {DefineLayout{1, {{"x", 2}}, false, {{{{0, 1}}, {-1}}}},
       "02 01000000 01000000 01000000 78 0200000000000000 00 "
       "01000000 0000000000000000 0100000000000000 01000000 ffffffff"},
      {Release{1}, "03 01000000"},
      {Begin{2, "/", next_record, schema, std::nullopt, {{3, {std::byte{4}}}}},
       "04 02000000 01000000 2f feffffffffffffff 01 01000000 73 02 02 01 01000000 01000000 6b 01000000 76 "
       "01000000 67 01 02 01 03000000 01 04000000 01000000 01000000 54 000000 00000000 "
       "01000000 01000000 78 0200000000000000 "
       "01000000 01000000 54 05 01000000 01000000 78 0200000000000000 01000000 00000000 01000000 00000000 "
       "01 00000000 000000 "
       "01000000 01000000 61 02 01000000 62 00 01000000 03000000 01000000 04"},
      {Round{2, {{0, {1, 2}}}, Hyperslab{{3}, {4}}, {{{64, 8}}}},
       "05 02000000 01000000 00000000 0100000000000000 0200000000000000 "
       "01 01000000 0300000000000000 01000000 0400000000000000 01000000 4000000000000000 0800000000000000"},
      {FailFrame{2, {{Code::io, "a"}}}, "06 02000000 07 01000000 61"},
      {Commit{2, true}, "07 02000000 01"},
      {Close{2}, "08 02000000"},
      {CloseContext{}, "09"},
      {Barrier{}, "0b 00"},
      {ControlRequest{1, Invite{{"a"}}, "g", {std::byte{2}}, 3ns},
       "0c 0100000000000000 00 01000000 01000000 61 01000000 67 01000000 02 0300000000000000"},
      {Declare{"g"}, "0d 01000000 67 00000000"},
      {Read{1,
            {"/", "T", 2, {{"z", 3, 4}}, {{"x", 5}}},
            6,
            {Type::i8, true, Bytes{std::byte{7}}},
            8ns,
            true,
            {{{1, 2, 3}}}},
       "0a 0100000000000000 01000000 2f 01 01000000 54 0200000000000000 "
       "01000000 01000000 7a 0300000000000000 0400000000000000 01000000 01000000 78 0500000000000000 "
       "06000000 01 01 01 01000000 07 0800000000000000 01 "
       "01000000 01000000 0200000000000000 0300000000000000 00000000 00"},
  }));
  const Bytes message = encode_client_message(Request{call, Scope::rank, {6ns, 7ns, 9ns, 10ns}});
  CHECK(hex(message) ==
        unspaced("00 " + bytes + "01 0600000000000000 0700000000000000 0900000000000000 0a00000000000000"));
  CHECK(std::get<Request>(decode_client_message(message)).call == call);
  for (std::size_t length = 0; length < message.size(); ++length) {
    CHECK_THROWS_AS(decode_client_message(std::span(message).first(length)), Error);
  }
}

TEST_CASE("protocol version 2: the other notes, and the replies") {
  CHECK(hex(encode_client_message(Stalled{"a", 2ns, true, 3})) ==
        unspaced("01 01000000 61 0200000000000000 01 0300000000000000"));
  CHECK(hex(encode_client_message(Abort{"a"})) == unspaced("02 01000000 61"));
  CHECK(hex(encode_client_message(TraceBatch{{{"a", 1ns, 2ns}}})) ==
        unspaced("03 01000000 01000000 61 0100000000000000 0200000000000000"));
  CHECK(hex(encode_client_message(CloseChannel{})) == "04");
  CHECK(hex(encode_reply(RequestDone{Failure{Code::io, "a"}, 2})) ==
        unspaced("00 01 07 01000000 61 01 02000000"));
  CHECK(hex(encode_reply(ContextFailing{{Code::lost, ""}})) == unspaced("01 0c 00000000"));
  CHECK(hex(encode_reply(ContextEnded{true})) == "0201");
  CHECK(hex(encode_client_message(ReadBuffer{1, Extent{2, 3}})) ==
        unspaced("05 0100000000000000 01 0200000000000000 0300000000000000"));
  CHECK(hex(encode_client_message(LogMessage{Severity::error, "a"})) == unspaced("06 03 01000000 61"));
  CHECK(hex(encode_client_message(StatusRequest{true})) == "0701");
  CHECK(hex(encode_reply(StatusText{"a"})) == unspaced("04 01000000 61"));
  CHECK(hex(encode_reply(ResetDeadline{})) == "05");
  CHECK(hex(encode_reply(ReadWaiting{1})) == unspaced("03 00 0100000000000000"));
  CHECK(hex(encode_reply(ReadLocated{1, Header{{{"t", 2}}, {}, {}, {"t"}}})) ==
        unspaced("03 01 0100000000000000 01 01000000 01000000 74 0200000000000000 00000000 00000000 "
                 "01000000 01000000 74 00000000"));
  CHECK(hex(encode_reply(ReadLocated{1, ReadRegion{2, {{3}, {4}}, {{"x", 4}}, 0, 1, "t"}})) ==
        unspaced("03 01 0100000000000000 02 02000000 01000000 0300000000000000 01000000 0400000000000000 "
                 "01000000 01000000 78 0400000000000000 00000000 01000000 01000000 74"));
  CHECK(hex(encode_reply(ReadDelivered{1, {2, 3}, 4})) ==
        unspaced("03 02 0100000000000000 0200000000000000 0300000000000000 0400000000000000"));
  CHECK(hex(encode_reply(ReadBufferReleased{1, true})) == unspaced("03 03 0100000000000000 01 00"));
}

TEST_CASE("protocol version 2: groups") {
  const auto [operation, bytes] =
      GENERATE(table<ControlOperation, std::string>({{Join{false}, "01 00"},
                                                     {Fence{}, "02"},
                                                     {Leave{true}, "03 01"},
                                                     {Publish{}, "04"},
                                                     {Withdraw{}, "05"},
                                                     {Lookup{2ns}, "06 0200000000000000"},
                                                     {RaiseEvent{{"a"}}, "07 01000000 01000000 61"}}));
  CHECK(hex(encode_client_message(ControlRequest{0, operation, ""})) ==
        unspaced("08 0000000000000000" + bytes + "00000000 00000000 0000000000000000"));
  CHECK(hex(encode_client_message(EventsReceived{2})) == unspaced("09 0200000000000000"));
  CHECK(hex(encode_reply(ControlReply{1, "g", std::nullopt, {std::byte{2}}, {"a"}})) ==
        unspaced("06 0100000000000000 01000000 67 00 01000000 02 01000000 01000000 61"));
  CHECK(hex(encode_reply(Event{EventKind::raised, "a", "b", "c", {std::byte{2}}})) ==
        unspaced("07 08 01000000 61 01000000 62 01000000 63 01000000 02"));
}

TEST_CASE("contact file version 1") {
  const std::string text = "sluice-contact 1\nhost 127.0.0.1\nport 4000\ntoken abc\nmachine m\nnetwork n/1\n";
  CHECK(format_contact({{"127.0.0.1", 4000, "m", "n/1"}, "abc"}) == text);
  CHECK(format_contact(parse_contact(text)) == text);
  CHECK_THROWS_WITH(parse_contact("sluice-contact 2\n"), ContainsSubstring("format version '2'"));
}

TEST_CASE("journal version 2") {
  using namespace sluice::internal::daemon;
  const std::string text =
      "sluice-journal 2\nrecords 12\nrewriting 3\nhas-fixed 1\nmay-replace 0\nheader-bytes 40\n";
  const std::string entry = format_journal({12, 3, 1, 0, 40});
  CHECK(entry == text + std::string(255 - text.size(), ' ') + '\n');
  CHECK(format_journal(parse_journal(entry)) == entry);
  CHECK(format_journal({12, 3, 1, 0, 40, 2}).starts_with(text + "members 2\n"));
  const std::string member = format_progress({12, 3, 1, 0, 5});
  CHECK(member.starts_with("records 12\nrewriting 3\nhas-fixed 1\nis-closed 0\ncommon 5\n "));
  CHECK(format_progress(parse_progress(member)) == member);
  CHECK_THROWS_WITH(parse_journal("sluice-journal 3\n"), ContainsSubstring("format version '3'"));
}
