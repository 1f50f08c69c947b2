#include <arpa/inet.h>
#include <fmt/format.h>
#include <unistd.h>

#include <thread>

#include "engine/base/json.h"
#include "engine/protocol/server_calls.h"
#include "engine/supervisor/process/child.h"
#include "engine/supervisor/servers/serve.h"
#include "tests/support/expect.h"

// --host through a shell: against a real sshd on loopback, and against scripts in place of ssh.
namespace opscope::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using testing::Not;

constexpr const char* sshd_program = "/usr/sbin/sshd";
const std::string tiny_run =
    "opscope run --host box --device cpu --max-time 0.01 --shape ic8ih8oc8kh3";
const std::string long_run =
    "opscope run --host box --device cpu --max-time 1 --shape ic8ih8oc8kh3 --shape ic8ih8oc8kh1 "
    "--shape ic4ih8oc8kh1";

template <class Condition>
bool soon(const Condition& holds) {
  for (int tries = 0; tries < 2000; ++tries) {
    if (holds()) {
      return true;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

/// A loopback port that is ours as long as this lives, and on which nothing listens.
class ClosedPort {
 public:
  ClosedPort() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket_.get(), generic, size) != 0 ||
        getsockname(socket_.get(), generic, &size) != 0) {
      throw std::runtime_error("there is no free port on loopback");
    }
    number_ = ntohs(address.sin_port);
  }
  int number() const { return number_; }

 private:
  FileDescriptor socket_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  int number_ = 0;
};

constexpr std::string_view sshd_config = R"(ListenAddress 127.0.0.1:{port}
HostKey {root}/host_key
AuthorizedKeysFile {root}/user_key.pub
AuthenticationMethods publickey
PidFile none
StrictModes no
PermitUserRC no
PermitOpen 127.0.0.1:{port}
Banner {root}/banner
ForceCommand exec /bin/sh {root}/login
)";

constexpr std::string_view ssh_config = R"(Host behind
  ProxyJump box
Host stranger
  HostKeyAlias stranger
Host impostor
  HostKeyAlias impostor
Host closed
  Port {closed_port}
Host locked
  IdentityFile {root}/other_key
Host * !locked
  IdentityFile {root}/user_key
Host *
  HostName 127.0.0.1
  Port {port}
  HostKeyAlias box
  UserKnownHostsFile {root}/known_hosts
  GlobalKnownHostsFile /dev/null
  IdentitiesOnly yes
  IdentityAgent none
  BatchMode yes
  KexAlgorithms curve25519-sha256
  RequestTTY force
  StdinNull yes
  SessionType none
)";

/// It is noisy, and has only the tools that a server must have. A test may add to it in `profile`.
constexpr std::string_view login_script = R"(echo $PPID >{root}/connection
export PATH={root}/tools HOME={root}/home XDG_CACHE_HOME={root}/home/cache
unset XDG_DATA_HOME XDG_CONFIG_HOME
cd
. {root}/profile
printf 'Welcome.\n{{"result":0}}\nNo line end'
exec sh -c "$SSH_ORIGINAL_COMMAND"
)";

/// An sshd on loopback that takes one throwaway key. Its client config calls it `box`.
class Sshd {
 public:
  Sshd() {
    const int port = ClosedPort().number();
    for (const auto& [name, text] : {std::pair{"sshd_config", sshd_config},
                                     {"ssh_config", ssh_config},
                                     {"login", login_script}}) {
      folder.write(name,
                   fmt::format(fmt::runtime(text), fmt::arg("root", folder.path().string()),
                               fmt::arg("port", port), fmt::arg("closed_port", closed_.number())));
    }
    folder.write("banner", "Connection timed out? Connection refused? Ask the help desk.\n");
    const Outcome prepared = shell(folder, R"sh(set -e
      for key in host user other; do ssh-keygen -q -t ed25519 -N '' -f ${key}_key; done
      echo "box $(cat host_key.pub)" >known_hosts
      echo "impostor $(cat other_key.pub)" >>known_hosts
      mkdir home tools
      for tool in sh tar gzip ldd grep uname mkdir mv rm; do ln -s "$(command -v $tool)" tools; done
      [ "$(id -u)" != 0 ] || mkdir -p /run/sshd)sh");
    EXPECT_EQ(prepared.status, 0) << prepared.err;
    process_.emplace(Child::Kind::filter,
                     std::vector<std::string>{"setpriv", "--pdeathsig=KILL", sshd_program, "-De",
                                              "-f", folder / "sshd_config"});
    EXPECT_TRUE(soon([&] { return process_->complaints().find("listening") != std::string::npos; }))
        << process_->complaints();
  }

  /// Whether any process runs a program from the server's home.
  bool is_busy() const {
    return std::ranges::any_of(fs::directory_iterator("/proc"), [&](const auto& process) {
      std::error_code gone;
      return fs::read_symlink(process.path() / "exe", gone)
          .string()
          .starts_with(fs::canonical(folder / "home").string());
    });
  }

  TempFolder folder;

 private:
  ClosedPort closed_;
  std::optional<Child> process_;
};

class Client : public testing::Test {
 protected:
  Outcome run(const std::string& command) const {
    return shell(folder, fmt::format("export OPSCOPE_SSH='{}'; exec </dev/null; {}", ssh, command));
  }

  Json json(const std::string& command) const {
    const Outcome outcome = run(command + " --format json");
    EXPECT_EQ(outcome.status, 0) << command << ": " << outcome.err;
    return Json::parse(outcome.out);
  }

  /// The message of a command that must end as bad input does.
  std::string complaint(const std::string& command) const {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 2) << command << ": " << outcome.err;
    return outcome.err;
  }

  void expect_interrupted_with_results() const {
    const Json stored = json("opscope history show latest");
    EXPECT_EQ(stored["run"]["state"], "interrupted");
    EXPECT_EQ(stored["results"].at(0)["status"], "ok");
  }

  TempFolder folder;
  std::string ssh = "sh ./ssh";
};

class RealSsh : public Client {
 protected:
  static void TearDownTestSuite() { server.reset(); }

  void SetUp() override {
    if (!fs::exists(sshd_program)) {
      ASSERT_EQ(std::getenv("OPSCOPE_REQUIRE_SSHD"), nullptr) << sshd_program << " is missing";
      GTEST_SKIP() << "There is no " << sshd_program << ". Debian has it in openssh-server.";
    }
    if (!server) {
      server = std::make_unique<Sshd>();
    }
    server->folder.write("profile", "");
    ssh = "ssh -F " + (server->folder / "ssh_config").string();
  }

  void TearDown() override {
    EXPECT_TRUE(!server || soon([] { return !server->is_busy(); })) << "a process is left there";
  }

  /// Starts a long run as a terminal's job, and does `action` once it has stored a result.
  Outcome disturbed_by(const std::string& action) const {
    return run(fmt::format(R"(env --default-signal=INT setsid {} --deploy &
        while kill -0 $! && ! opscope history show latest --format csv 2>&1 | grep -qw ok; do
          sleep 0.05
        done; {}; wait $!)",
                           long_run, action));
  }

  static inline std::unique_ptr<Sshd> server;
};

TEST_F(RealSsh, AServerWithoutOpscopeIsOfferedACopyAndGetsNoneUnasked) {
  server->folder.write("profile", "XDG_CACHE_HOME=$HOME/empty");
  EXPECT_THAT(complaint("opscope devices --host box"),
              testing::AllOf(HasSubstr("box has no opscope"), HasSubstr("--host box --deploy")));
  EXPECT_FALSE(fs::exists(server->folder / "home/empty"));
}

TEST_F(RealSsh, RepeatCopiesItAgainWhereTheCopyIsGone) {
  json("opscope run --host box --deploy --shape sub_scale_sum:rows=1,cols=9 --max-time 0.001");
  server->folder.write("profile", "XDG_CACHE_HOME=$HOME/../cleared");
  EXPECT_THAT(complaint("opscope history repeat latest"), HasSubstr("box has no opscope"));
  EXPECT_EQ(json("opscope history repeat latest --deploy")["run"]["host"], "box");
}

TEST_F(RealSsh, ItIsCopiedOnceAndThenListsTheDevices) {
  const Json cpu = json("opscope devices --host box --deploy")["devices"][0];
  EXPECT_EQ(cpu["id"], "cpu");
  EXPECT_EQ(cpu["implementations"], json("opscope devices")["devices"][0]["implementations"]);

  const std::string list_files = "find home -printf '%p %i %T@\\n'";
  const std::string before = shell(server->folder, list_files).out;
  EXPECT_THAT(before, HasSubstr("/lib/opscope/onednn/libdnnl.so"));
  const Outcome again = run("opscope devices --host box --deploy");
  EXPECT_EQ(again.status, 0);
  EXPECT_THAT(again.err, Not(HasSubstr("Copying")));
  EXPECT_EQ(shell(server->folder, list_files).out, before);
}

TEST_F(RealSsh, ARunAndItsRepeatAreStoredHereAndNotThere) {
  const Json first = json(tiny_run + " --deploy");
  EXPECT_EQ(first["run"]["host"], "box");
  EXPECT_EQ(first["results"].at(0)["status"], "ok");
  EXPECT_EQ(json("opscope history show 1")["results"], first["results"]);

  fs::remove(server->folder / "connection");
  const Json repeated = json("opscope history repeat 1");
  EXPECT_TRUE(fs::exists(server->folder / "connection"));
  EXPECT_EQ(repeated["run"]["host"], "box");
  EXPECT_EQ(repeated["run"]["state"], "finished");
  EXPECT_EQ(
      shell(server->folder, "find home -path 'home/cache/opscope/*.*-*' -prune -o -print").out,
      "home\nhome/cache\nhome/cache/opscope\n");
}

TEST_F(RealSsh, KernelsTravelThere) {
  server->folder.write("profile", "PATH=/usr/bin:/bin XDG_CACHE_HOME=$HOME/../with-kernels");
  ASSERT_EQ(run("opscope kernel new matmul source.c && cc -shared -fPIC source.c -o built.so "
                "-I$(dirname $(which opscope))/../include")
                .status,
            0);
  run("mv source.c body.h; echo '#include \"body.h\"' >source.c");
  std::string kernels = "--kernel source.c --kernel built.so";
  if (const char* const python = std::getenv("OPSCOPE_TEST_PYTHON")) {
    run("opscope kernel new matmul script.py");
    kernels += fmt::format(" --kernel script.py --python {}", python);
  }
  const Json first =
      json("opscope run --host box --deploy --shape m=9,n=9,k=9 --max-time 0.01 " + kernels);
  EXPECT_EQ(first["results"].size(), first["kernels"].size() + 1);
  run("rm -f source.c body.h script.py");
  EXPECT_EQ(json("opscope history repeat 1")["run"]["failures"], 0);
  // The library, and the source as compiled with its header in place and with the stored one.
  EXPECT_EQ(shell(server->folder, "ls with-kernels/opscope/kernels/*/*.so | wc -l").out, "3\n");
}

TEST_F(RealSsh, TheCopysLibrariesStayAwayFromTheServersCompiler) {
  server->folder.write("profile", "PATH=/usr/bin:/bin XDG_CACHE_HOME=$HOME/../with-a-spy");
  const fs::path spy = server->folder.write(
      "spy", "#!/bin/sh\necho \"[$LD_LIBRARY_PATH]\" >\"$0.txt\"\nexec cc \"$@\"\n");
  fs::permissions(spy, fs::perms::owner_all);
  run("opscope kernel new matmul source.c");
  json("opscope devices --host box --deploy --kernel source.c --env CC=" + spy.string());
  EXPECT_EQ(shell(server->folder, "cat spy.txt").out, "[]\n");
}

TEST_F(RealSsh, ADefinitionRunsOnlyThere) {
  const char* const python = std::getenv("OPSCOPE_TEST_PYTHON");
  if (python == nullptr) {
    GTEST_SKIP() << "OPSCOPE_TEST_PYTHON names no interpreter with NumPy";
  }
  run(R"(cat >halves.py <<'END'
import os
assert "SSH_CONNECTION" in os.environ
arrays, sizes, inputs = "numpy", {"n": 500}, {"x": "n"}
def reference(x): return x / 2
END
printf 'arrays = "numpy"\ndef halves(x, BY): return x / BY' >mine.py)");
  const Json document = json(fmt::format(
      "opscope run --host box --deploy --define halves.py --kernel mine.py --tune BY=1:3 "
      "--shape halves:n=40,80 --max-time 0.01 --python {}",
      python));
  EXPECT_EQ(document["results"].size(), 4);
  for (const Json& result : document["results"]) {
    EXPECT_EQ(result["status"], "ok") << result["reason"];
  }
  EXPECT_EQ(document["tuning"][0]["best_single"]["combination"], "BY=2");
}

TEST_F(RealSsh, TwoSidesTakeTurnsThere) {
  const Json paired = json(
      "opscope ab --host box --deploy --device cpu --threads 1 --max-time 0.05 "
      "--shape ic8ih8oc8kh3 --b='--isa sse4'");
  EXPECT_EQ(paired["paired"], true);
  EXPECT_EQ(paired["runs"][1]["host"], "box");
  EXPECT_GE(paired["rows"].at(0)["pairs"], 1);
  EXPECT_THAT(paired["differences"].dump(), HasSubstr("sse4"));
  EXPECT_EQ(json("opscope compare A B"), paired);
}

TEST_F(RealSsh, EstimatesUseTheServersMemory) {
  const std::string cases = "opscope cases --device cpu --shape mb64ic64ih112oc64kh1";
  EXPECT_THAT(run(cases + " --host box --deploy").err,
              testing::AllOf(HasSubstr("peak memory"), Not(HasSubstr("will not fit"))));
  server->folder.write("profile", "ulimit -d 300000");
  EXPECT_THAT(run(cases + " --host box").err, HasSubstr("1 will not fit in memory"));
}

TEST_F(RealSsh, AJumpHostIsUsed) {
  EXPECT_EQ(json("opscope devices --host behind --deploy")["devices"][0]["id"], "cpu");
}

TEST_F(RealSsh, CtrlCStopsARunAndItCanBeResumed) {
  const Outcome stopped = disturbed_by("kill -INT -$!");
  EXPECT_EQ(stopped.status, 130) << stopped.err;
  EXPECT_EQ(json("opscope history show 1")["run"]["state"], "stopped");
  const Json resumed = json("opscope history resume 1");
  EXPECT_EQ(resumed["run"]["state"], "finished");
  EXPECT_EQ(resumed["run"]["host"], "box");
  EXPECT_EQ(resumed["results"].size(), 3);
}

TEST_F(RealSsh, ADroppedConnectionKeepsTheResults) {
  const Outcome dropped =
      disturbed_by(fmt::format("kill -9 $(cat {})", (server->folder / "connection").string()));
  EXPECT_EQ(dropped.status, 1);
  EXPECT_THAT(dropped.err, HasSubstr("lost the connection to box: the connection broke"));
  expect_interrupted_with_results();
}

TEST_F(RealSsh, AKilledClientLeavesNothingRunning) {
  EXPECT_EQ(disturbed_by("kill -9 $!").status, 128 + 9);
  expect_interrupted_with_results();
}

TEST_F(RealSsh, AFailedLoginIsExplained) {
  for (const auto& [host, cause] : {std::pair{"locked", "it refused your key"},
                                    {"stranger", "its host key is unknown or has changed"},
                                    {"impostor", "its host key is unknown or has changed"},
                                    {"closed", "no ssh server answers there"}}) {
    EXPECT_THAT(complaint(fmt::format("opscope devices --deploy --host {}", host)),
                HasSubstr(fmt::format("cannot connect to {}: {}", host, cause)));
  }
}

class FakeSsh : public Client {
 protected:
  /// What is said of a server that does this in place of serving.
  std::string complaint_about(const std::string& script) const {
    folder.write("ssh", script);
    return complaint("opscope devices --host box");
  }

  static std::string greeting(std::string_view version = opscope_version(),
                              int protocol = server_calls::protocol_version) {
    return fmt::format(R"(echo '{{"opscope":"{}","protocol":{}}}'; read request; )", version,
                       protocol);
  }
};

TEST_F(FakeSsh, AHostNameNeverBecomesAnOptionOrACommand) {
  folder.write("ssh", R"(printf '%s\n' "$@" >arguments)");
  for (const char* host : {"-V", "-oProxyCommand=false", "me@-V", "a b", "a;true", "$(true)",
                           "`true`", "a|b", "a\nb", "ssh://box", "%h", "@box", "me@"}) {
    EXPECT_THAT(complaint(fmt::format("opscope devices '--host={}'", host)),
                HasSubstr("is no host name"));
  }
  EXPECT_FALSE(fs::exists(folder / "arguments"));
  complaint("opscope devices --host me@box-1.lab");
  EXPECT_THAT(slurp(folder / "arguments"),
              testing::AllOf(HasSubstr("\n--\nme@box-1.lab\n"), Not(HasSubstr("HostKey"))));
}

TEST_F(FakeSsh, AServerThatGoesSilentIsGivenUp) {
  EXPECT_THAT(complaint_about(greeting() + "exec cat 3>&1 >/dev/null"),
              HasSubstr("it has gone silent"));
}

TEST_F(FakeSsh, AServerAnswersEachSignOfLife) {
  EXPECT_THAT(run("printf '{}\\n{}\\n' | opscope serve").out, testing::EndsWith("\n{}\n{}\n"));
}

TEST_F(FakeSsh, AWrongHostIsNamed) {
  EXPECT_THAT(complaint_about("echo 'ssh: Could not resolve hostname box: Name or service not "
                              "known' >&2; exit 255"),
              HasSubstr("box: there is no such host"));
}

TEST_F(FakeSsh, AnotherVersionIsNamedAndACopyOffered) {
  EXPECT_THAT(complaint_about(greeting("0.0.1")),
              testing::ContainsRegex("another version of opscope: .0.0.1.*--deploy"));
  EXPECT_THAT(complaint_about(greeting(opscope_version(), 999)), HasSubstr("protocol 999"));
  EXPECT_THAT(complaint_about("exit 2"), HasSubstr("an opscope that cannot serve"));
}

TEST_F(FakeSsh, GarbledAndOversizedMessagesAreNamed) {
  for (const char* reply : {"nonsense", R"({"result":)", "[1]", R"({"a":1})", R"({"result":7})",
                            R"({"result":[]})", R"({"result":[{}]})", R"({"error":1})"}) {
    EXPECT_THAT(complaint_about(greeting() + fmt::format("echo '{}'", reply)),
                HasSubstr("gave up on box: a message is garbled"))
        << reply;
  }
  EXPECT_THAT(complaint_about(greeting() + "head -c 40000000 /dev/zero"),
              HasSubstr("a message is past the limit"));
  EXPECT_THAT(complaint_about("exec yes a login script that never ends"),
              HasSubstr("prints on and on"));
}

TEST_F(FakeSsh, AGarbledResultEndsTheRunAndKeepsTheEarlierOnes) {
  for (const char* damage :
       {"s/.$//", R"(s/"status":"ok"/"status":"fine"/)", R"(s/"position":[0-9]*/"position":9/)"}) {
    folder.write("ssh", fmt::format(R"(opscope serve | sed -u '0,/"measured"/!{}')", damage));
    const Outcome outcome = run(tiny_run + " --shape ic8ih8oc8kh1");
    EXPECT_EQ(outcome.status, 1) << damage;
    EXPECT_THAT(outcome.err, HasSubstr("gave up on box: a message is garbled")) << damage;
    expect_interrupted_with_results();
  }
}

}  // namespace
}  // namespace opscope::test
