/* Polls a database and leaves a statement unfinalized, so that it never closes, after wazuh/wazuh#10559. */
#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

#define POLLS 300

static int pending(void) {
  sqlite3 *db;
  sqlite3_stmt *query;
  sqlite3_open("jobs.db", &db);
  sqlite3_prepare_v2(db, "SELECT count(*) FROM jobs", -1, &query, NULL);
  int count = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int(query, 0) : -1;
  sqlite3_reset(query);
  sqlite3_close(db);
  return count;
}

int main(void) {
  sqlite3 *db;
  sqlite3_open("jobs.db", &db);
  sqlite3_exec(db, "CREATE TABLE IF NOT EXISTS jobs (name); INSERT INTO jobs VALUES ('scan')", NULL, NULL, NULL);
  sqlite3_close(db);
  for (int poll = 0; poll < POLLS; poll++) {
    if (pending() < 0) return 1;
    usleep(5000);
  }
  puts("finished");
  return 0;
}
