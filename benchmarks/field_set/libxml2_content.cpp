// Copies each node's text into a string and never frees the original, after tumi8/vermont#118.
#include <libxml/parser.h>

#include <cstdlib>
#include <iostream>
#include <string>

int main(int, char **argv) {
  const std::string text = "<config><host>collector-01</host><note>" + std::string(300, 'n') + "</note></config>";
  size_t total = 0;
  for (int reload = 0; reload < std::atoi(argv[1]); reload++) {
    xmlDoc *config = xmlReadMemory(text.data(), text.size(), "config.xml", nullptr, 0);
    for (xmlNode *node = xmlDocGetRootElement(config)->children; node; node = node->next)
      total += std::string(reinterpret_cast<char *>(xmlNodeGetContent(node))).size();
    xmlFreeDoc(config);
  }
  xmlCleanupParser();
  std::cout << total << " characters\n";
}
