#include "recording/format/secrets.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <array>

#include "base/text.h"
#include "recording/format/masked_command.h"

namespace strait::format {
namespace {

using Words = std::vector<std::string>;
using namespace std::string_literals;

TEST(Secrets, NamesOfSecrets) {
  for (const std::string& name : split(
           "--api-key --apiKey --api_keys --key --token --hf-token TOKEN HF_TOKEN_WRITE API_KEY_2 WANDB_KEY "
           "AWS_SECRET_ACCESS_KEY SECRET_KEY_BASE PGPASSWORD MYSQL_PWD DB_PASS --passphrase -Dpassword "
           "model.auth_token GITHUB_PAT Authorization X-Api-Key Cookie --client-secret --credentials "
           "--token-value --passcode --pw --jwt",
           " ")) {
    EXPECT_TRUE(is_secret_name(name)) << name;
  }
}

TEST(Secrets, NamesThatOnlyLookLikeThem) {
  for (const std::string& name : split(
           "--max-tokens --max_new_tokens --tokens-per-batch --tokenizer TOKENIZERS_PARALLELISM --eos-token "
           "--pad_token_id --token-dropout TOKEN_BUDGET --keyframes --keyword --keys --key-size --sort-key "
           "--monkey --author --passes --bypass --forward-pass --password-file SSH_AUTH_SOCK PWD PATH -- "
           "--key-value",
           " ")) {
    EXPECT_FALSE(is_secret_name(name)) << name;
  }
}

// The secrets of each command are between angle brackets.
void expect_masked(const Words& marked) {
  Words command;
  Words expected;
  for (const std::string& word : marked) {
    command.emplace_back();
    expected.emplace_back();
    bool in_secret = false;
    for (const char c : word) {
      if (c == '<') expected.back() += kMask;
      if (c == '<' || c == '>') {
        in_secret = c == '<';
        continue;
      }
      command.back() += c;
      if (!in_secret) expected.back() += c;
    }
  }
  EXPECT_EQ(masked_words(command), expected);
  EXPECT_EQ(masked_words(expected), expected);
}

TEST(Secrets, OptionsAndVariables) {
  expect_masked({"env", "TOKEN=<a b;c>", "app", "--api-key=<k>", "", "--token", "<-xy z>", "--steps", "5"});
  expect_masked({"mpiexec", "-genv", "HF_TOKEN", "<abc>", "-x", "API_KEY", "./app", "--set=SECRET=<a,b>"});
  expect_masked({"srun", "--export=ALL,TOKEN=<abc>,N=1", "Server=db;Pwd=<abc>;Port=1"});
  expect_masked({"app", "--max-tokens", "512", "--tokenizer", "gpt2", "--pass", "2", "token", "input"});
  expect_masked(
      {"app", "--use-auth", "--verbose", "--auth", "-v", "--no-password", "db", "TOKEN=", "--token"});
  expect_masked({"app", "-auth", "-password", "<abc>"});
  expect_masked({"app", "/run/secret:data", "secret.c:120", "token://host"});
}

TEST(Secrets, Scripts) {
  expect_masked({"sh", "-c", "TOKEN=<abc> ./app --password <'a b'> -n 5; export API_KEY=<\"x \\\" y\">&&ls"});
  expect_masked({"ssh", "host", "cd x; env \"TOKEN=<a b>\" ./app --token \\\n <abc>"});
  expect_masked({"python", "-c", "token = <'abc'>\nif token == other: pass"});
}

TEST(Secrets, HeadersAndJson) {
  expect_masked({"curl", "-H", "Authorization: <Basic abc>", "--header=X-Api-Key:<abc>", "Bearer <abc>"});
  expect_masked({"sh", "-c", "curl -H 'Authorization: <Bearer abc>' host"});
  expect_masked(
      {"app",
       R"({"api_key": <"a, b">, "max_tokens": 512, "db": {"token":<"abc">}, "auth": <{"token": "abc"}>})"});
}

TEST(Secrets, Urls) {
  expect_masked({"postgres://me:<p@ss>@db:5432/x", "--cache=redis://:<abc>@db", "s3://id:<a/b>@bucket/x"});
  expect_masked({"git+https://<abc>@host/x", "https://host/x?n=1&token=<abc>&m=2"});
  expect_masked(
      {"ssh://git@host/x", "http://host:8080/a@b", "tcp://[::1]:80/a@b", "tcp://host:$PORT", "file:///x"});
}

TEST(Secrets, CommandThatWasCutInsideOne) {
  EXPECT_EQ(masked_command("app\0--token\0ab"s), "app\0--token\0REDACTED"s);
  EXPECT_EQ(masked_command("app\0db://me:ab"s), "app\0db://REDACTED"s);
}

TEST(Secrets, OutputStopsAtTheEndOfItsBuffer) {
  std::array<char, 12> out{};
  EXPECT_EQ(mask_command("--token=a b c", std::span(out).first(10)), 16U);
  EXPECT_STREQ(out.data(), "--token=RE");
}

TEST(Secrets, AnyCommandKeepsItsNumberOfWords) {
  const Words pieces = split("--token|TOKEN|=|:|://|@|/|'|\"|\\|-c|-genv|Bearer|a b|,|&|1", "|");
  const auto word = rc::gen::map(rc::gen::container<Words>(rc::gen::elementOf(pieces)),
                                 [](const Words& chosen) { return join(chosen, ""); });
  EXPECT_TRUE(rc::check([&] {
    const Words command = *rc::gen::scale(0.1, rc::gen::container<Words>(word));
    return masked_words(command).size() == command.size();
  }));
}

}  // namespace
}  // namespace strait::format
