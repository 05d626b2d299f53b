// It detaches itself, sleeps, and then keeps 10 kB a turn, or crashes if it has an argument.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (daemon(1, 1)) return 1;
  usleep(700000);
  if (argc > 1) abort();
  for (int i = 0; i < 1000; i++) memset(malloc(10000), 1, 10000), usleep(500);
}
