// Loaded before a bundled service. It gives the app the global pipes that a main.ts might add.
import { StandardSchemaValidationPipe, ValidationPipe } from '@nestjs/common';
import { NestApplication } from '@nestjs/core';

// oxlint-disable-next-line typescript/unbound-method -- It is called on the app.
const { init } = NestApplication.prototype;
NestApplication.prototype.init = function () {
  this.useGlobalPipes(
    new ValidationPipe({ whitelist: true, transform: true }),
    new StandardSchemaValidationPipe(),
  );
  console.log('The global pipes are in place');
  return init.call(this);
};
