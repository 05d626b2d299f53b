/* Tags photos and never frees the message for a duplicate tag, after darktable-org/darktable#6051. */
#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

#define CLICKS 48000
#define PHOTOS 5000

static int tag(sqlite3 *db, int photo) {
  char *message = NULL;
  char *sql = sqlite3_mprintf("INSERT INTO tagged VALUES (%d, 'holiday')", photo);
  int status = sqlite3_exec(db, sql, NULL, NULL, &message);
  sqlite3_free(sql);
  return status == SQLITE_OK;
}

int main(void) {
  sqlite3 *db;
  if (sqlite3_open(":memory:", &db) != SQLITE_OK) return 1;
  sqlite3_exec(db, "CREATE TABLE tagged (photo INTEGER, tag TEXT, UNIQUE (photo, tag))", NULL, NULL, NULL);
  for (int photo = 0; photo < PHOTOS; photo += 2) tag(db, photo);

  int duplicates = 0;
  for (int click = 0; click < CLICKS; click++) {
    int photo = click * 7 % PHOTOS;
    if (tag(db, photo)) sqlite3_exec(db, "DELETE FROM tagged WHERE rowid = last_insert_rowid()", NULL, NULL, NULL);
    else duplicates++;
  }
  printf("%d photos had the tag already; SQLite holds %lld bytes\n", duplicates, sqlite3_memory_used());
  sqlite3_close(db);
  sleep(1); /* leaves time to look at top */
  return 0;
}
