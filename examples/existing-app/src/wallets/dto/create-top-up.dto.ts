import { IsInt, Max, Min } from 'class-validator';

export class CreateTopUpDto {
  @IsInt()
  @Min(1)
  @Max(100_000)
  amount!: number;
}
