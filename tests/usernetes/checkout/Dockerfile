FROM localhost/test-node-base:1
COPY entrypoint /checkout-entrypoint
ENTRYPOINT ["/checkout-entrypoint", "/usr/local/bin/entrypoint", "/sbin/init"]
