"""The devices that run the controller. `interface` says what one must do; `cpu` and `cuda` do it.

The controller is written once, as functions of one world on the tuples of `vectors`. Each device compiles them.
"""
