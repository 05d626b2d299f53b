// Hashes in short-lived threads. OpenSSL keeps its tables until the exit, after openssl/openssl#29077.
#include <openssl/evp.h>

#include <cstdio>
#include <thread>
#include <vector>

#define ROUNDS 800

static void hash(const std::vector<unsigned char> &data, const char *algorithm) {
  unsigned char digest[EVP_MAX_MD_SIZE];
  EVP_Digest(data.data(), data.size(), digest, nullptr, EVP_get_digestbyname(algorithm), nullptr);
}

int main() {
  const std::vector<unsigned char> data(256 << 10, 'x');
  for (int round = 0; round < ROUNDS; round++) {
    std::vector<std::thread> workers;
    for (const char *algorithm : {"sha256", "sha512", "sha3-256"}) workers.emplace_back(hash, std::cref(data), algorithm);
    for (auto &worker : workers) worker.join();
  }
  std::printf("%d rounds\n", ROUNDS);
}
