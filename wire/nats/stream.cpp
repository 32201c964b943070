#include "wire/nats/stream.hpp"

#include "wire/nats/link.hpp"

namespace dimmer::wire::nats {
namespace {

constexpr Seconds patience = 1_s;
constexpr int usual_replicas = 3;

using OwnedInfo = Owned<jsStreamInfo, jsStreamInfo_Destroy>;

jsOptions waiting(Seconds timeout) {
  jsOptions options;
  jsOptions_Init(&options);
  options.Wait = milliseconds(timeout);
  return options;
}

jsPubOptions publishing(Seconds timeout) {
  jsPubOptions options;
  jsPubOptions_Init(&options);
  options.MaxWait = milliseconds(timeout);
  return options;
}

void check_jet_stream(natsStatus status) {
  if (status == NATS_NO_RESPONDERS)
    throw Fault{"JetStream does not answer; is it enabled (nats-server -js)?"};
  if (status != NATS_OK) throw Fault{"JetStream: " + cause_of(status)};
}

}  // namespace

Stream::Span Stream::span() const {
  // Once to find no stream, once to find it empty, and once to find it begun.
  for (int attempt = 0; attempt < 3; ++attempt) {
    jsOptions options = waiting(patience);
    jsStreamInfo* found = nullptr;
    jsErrCode code{};
    const natsStatus status = js_GetStreamInfo(&found, connection_.link()->jet_stream.get(),
                                               options_.name.c_str(), &options, &code);
    const OwnedInfo info{found};
    if (code == JSStreamNotFoundErr) {
      create();
      continue;
    }
    check_jet_stream(status);
    // While its servers elect a leader, one that is behind may answer.
    if (info->Config->Replicas > 1 && (info->Cluster == nullptr || info->Cluster->Leader == nullptr))
      throw Fault{"JetStream: the stream's servers have no leader"};
    if (info->State.LastSeq > 0) return {info->State.FirstSeq, info->State.LastSeq};
    begin();
  }
  throw Fault{"JetStream: the stream is still being made"};
}

void Stream::create() const {
  const char* subject = options_.subject.c_str();
  jsStreamConfig config;
  jsStreamConfig_Init(&config);
  config.Name = options_.name.c_str();
  config.Subjects = &subject;
  config.SubjectsLen = 1;
  config.Storage = js_FileStorage;
  jsErrCode code{};
  const auto add = [&](int replicas) {
    config.Replicas = replicas;
    jsOptions options = waiting(patience);
    return js_AddStream(nullptr, connection_.link()->jet_stream.get(), &config, &options, &code);
  };
  natsStatus status = add(options_.replicas.value_or(usual_replicas));
  if (code == JSStreamReplicasNotSupportedErr && !options_.replicas) status = add(1);
  check_jet_stream(status);
}

/// An expected sequence of 0 means "any", so a log starts with an empty message. Its id lets in only one.
void Stream::begin() const {
  jsPubOptions options = publishing(patience);
  options.MsgId = "beginning";
  check_jet_stream(js_Publish(nullptr, connection_.link()->jet_stream.get(), options_.subject.c_str(), "\n",
                              1, &options, nullptr));
}

std::optional<Piece> Stream::read(Sequence sequence) const {
  jsOptions options = waiting(patience);
  natsMsg* found = nullptr;
  jsErrCode code{};
  const natsStatus status = js_GetMsg(&found, connection_.link()->jet_stream.get(), options_.name.c_str(),
                                      sequence, &options, &code);
  if (code == JSNoMessageFoundErr) return std::nullopt;
  check_jet_stream(status);
  return piece_of(OwnedMessage{found});
}

std::vector<Piece> Stream::split(std::string_view body) const { return connection_.link()->split(body); }

bool Stream::append(const Piece& piece, Sequence last, Seconds timeout) const {
  jsPubOptions options = publishing(timeout);
  // The stream's sequence, since servers of 2.9 may let in two messages that expect the same
  // sequence of a subject.
  options.ExpectLastSeq = last;
  jsErrCode code{};
  const natsStatus status = js_PublishMsg(nullptr, connection_.link()->jet_stream.get(),
                                          message_of(options_.subject, piece).get(), &options, &code);
  if (code == JSStreamWrongLastSequenceErr) return false;
  check_jet_stream(status);
  return true;
}

void Stream::drop_before(Sequence sequence) const {
  // To the server, 0 and 1 mean everything.
  if (sequence <= 1) return;
  jsOptions options = waiting(patience);
  options.Stream.Purge.Sequence = sequence;
  check_jet_stream(
      js_PurgeStream(connection_.link()->jet_stream.get(), options_.name.c_str(), &options, nullptr));
}

}  // namespace dimmer::wire::nats
