"""Streams a large XML file and never clears an element, after knadh/xmlutils.py#3."""

import hashlib

from lxml import etree

ORDERS = 60000

with open("orders.xml", "w") as file:
    file.write("<orders>")
    file.writelines(
        f'<order id="{n}"><item>part number {n} of the catalogue</item></order>' for n in range(ORDERS)
    )
    file.write("</orders>")

checksum = hashlib.sha256()
for _event, order in etree.iterparse("orders.xml", tag="order"):
    checksum.update(etree.tostring(order, method="c14n"))
    checksum.update(order.xpath("string(item)").encode())
print(checksum.hexdigest())
