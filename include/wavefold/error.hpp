#pragma once

#include <stdexcept>

namespace wavefold {

/// The base of everything the library throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument, or the data in it, cannot be used.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// The options are wrong whatever the data: one is missing or out of range, or two contradict each other.
class UsageError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// An option's value is malformed, and the message names the option.
class OptionError : public UsageError {
 public:
  using UsageError::UsageError;
};

/// The job does not fit in the host's or the GPU's memory.
class MemoryError : public Error {
 public:
  using Error::Error;
};

/// The device asked for is missing or failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read or written.
class FileError : public Error {
 public:
  using Error::Error;
};

}  // namespace wavefold
