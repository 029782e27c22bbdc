# The image is made without it, by node-image.bash. The add-on reads this line.
ENTRYPOINT ["node-init"]
